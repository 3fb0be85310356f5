"""postgresql://: the table in which the LiteLLM proxy keeps its spend logs."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date, datetime, timedelta
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
import psycopg
from psycopg import sql

from ..config import Mapping
from ..errors import CachetallyError
from ..ingest.formats.litellm import LITELLM
from ..parameters import value
from . import Feed, since_option

TABLE = "LiteLLM_SpendLogs"
REQUIRED = ("request_id", "startTime", "spend", "prompt_tokens", "completion_tokens")
READABLE_COLUMNS = """
select attname, format_type(atttypid, null) from pg_attribute
where attrelid = %s::regclass and attnum > 0 and not attisdropped
and has_column_privilege(attrelid, attnum, 'select')
"""
# Most of a large `metadata` is a copy of LiteLLM's price list, some 10 KB in every row. The inner
# query unpacks the stored value once, and not once for each member.
SLIM_METADATA = """
case when pg_column_size(metadata) < 1000 then metadata #>> '{{}}' else (
    select coalesce({}::text, whole #>> '{{}}')
    from (select metadata::jsonb #> '{{}}' as whole offset 0) as unpacked
) end
"""
# Set in each transaction, since a connection pooler refuses options and shares sessions.
SETTINGS = """
set local timezone = 'UTC'; set local datestyle = iso;
set local jit = off; set local statement_timeout = '10min'
"""
CONNECTION = {
    "application_name": "cachetally",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "120000",
}
CONNECTIONS = 2
RETRY_SECONDS = (0, 1, 4)
FIRST_PAGE_ROWS = 500
PAGE_BYTES = 8 << 20
ONE_DAY = timedelta(days=1)
EARLIEST, LATEST = map(datetime.fromisoformat, ("1970-01-01", "9999-01-01"))

Result = TypeVar("Result")
Database = psycopg.Connection[Any]
Period = tuple[datetime, datetime]


class Cursor(msgspec.Struct):
    """The newest start that was read, and how many rows each of the days before it had."""

    newest: datetime
    rows: dict[date, int]


class SpendLogFeed(Feed):
    def __init__(self, rest: str, mapping: Mapping) -> None:
        known = (path for paths in (LITELLM.usage, *LITELLM.fields.values()) for path in paths)
        self.paths = [path.split(".") for path in known]
        self.paths += [re.split(r"[.[]", path)[:2] for path in mapping.fields.values()]
        self.options, schema, self.since = _parse(rest)
        place = ":".join(self.options[key] for key in ("host", "port") if key in self.options)
        self.source = f"postgresql://{place}/{self.options.get('dbname', '')}"
        self.source += f"/{schema}" if schema else ""
        self.table = sql.Identifier(*filter(None, (schema, TABLE)))
        self.idle: SimpleQueue[Database] = SimpleQueue()
        self.has_connected = False
        self.page_rows = FIRST_PAGE_ROWS

    def chunks(self, cursor: str | None) -> Iterator[bytes]:
        before = msgspec.json.decode(cursor, type=Cursor) if cursor else None
        try:
            columns = self._run(self._columns)
            # Counted before the rows are read, so that one which comes in between is read again.
            after = self._run(partial(self._survey, before))
            yield ",".join(columns).encode() + b"\n"
            with ThreadPoolExecutor(CONNECTIONS) as threads:
                ahead: deque[Future[bytes]] = deque()
                for page in self._pages(self._periods(before, after)):
                    copy = partial(self._copy, list(columns.values()), page)
                    ahead.append(threads.submit(self._run, copy))
                    if len(ahead) > CONNECTIONS:
                        yield ahead.popleft().result()
                yield from (page.result() for page in ahead)
        finally:
            while not self.idle.empty():
                self.idle.get().close()
        self.cursor = msgspec.json.encode(after).decode() if after else ""

    def _run(self, work: Callable[[Database], Result]) -> Result:
        """Do one step in a short read-only transaction, and again if the connection drops."""
        pauses = list(RETRY_SECONDS)
        while True:
            database = None
            try:
                database = self._connection()
                with database.transaction():
                    database.execute(SETTINGS)
                    result = work(database)
                self.idle.put(database)
                return result
            except psycopg.Error as error:
                if database:
                    database.close()
                is_passing = isinstance(error, psycopg.OperationalError) and self.has_connected
                if not is_passing or not pauses:
                    raise OSError(_reason(error)) from None
                time.sleep(pauses.pop(0))

    def _connection(self) -> Database:
        try:
            return self.idle.get_nowait()
        except Empty:
            conninfo = psycopg.conninfo.make_conninfo(**CONNECTION | self.options)
            database = psycopg.connect(conninfo, prepare_threshold=None)
            database.read_only = self.has_connected = True
            return database

    def _columns(self, database: Database) -> dict[str, sql.Composable]:
        types = dict(database.execute(READABLE_COLUMNS, [self.table.as_string()]).fetchall())
        if missing := [name for name in REQUIRED if name not in types]:
            raise psycopg.ProgrammingError(f"this role can read no {missing[0]} in {TABLE}")
        wanted = (*REQUIRED, *(path[0] for path in self.paths))
        columns: dict[str, sql.Composable] = {
            name: sql.Identifier(name) for name in wanted if name in types
        }
        if types.get("metadata") in ("json", "jsonb"):
            inner = [path[1:] for path in self.paths if path[0] == "metadata" and path[1:]]
            columns["metadata"] = sql.SQL(SLIM_METADATA).format(_only(inner, []))
        return columns

    def _survey(self, before: Cursor | None, database: Database) -> Cursor | None:
        # A row from a wrong clock must not carry the cursor into the future.
        latest = 'select max("startTime")::timestamp from {} where "startTime" <= localtimestamp'
        newest = _first_cell(sql.SQL(latest).format(self.table), database)
        if newest is None:
            return before
        read_until = min(newest, before.newest) if before else newest
        first_day = read_until.date() - timedelta(days=value("late_row_days") + 1)
        counts = 'select "startTime"::date, count(*) from {} where "startTime" >= {} group by 1'
        rows = dict(database.execute(sql.SQL(counts).format(self.table, first_day)).fetchall())
        return Cursor(newest, rows)

    def _periods(self, before: Cursor | None, after: Cursor | None) -> Iterator[Period]:
        if not (before and after):
            yield self.since or EARLIEST, LATEST
            return
        overlap = timedelta(hours=value("late_row_hours"))
        recent = max(min(before.newest, after.newest) - overlap, self.since or EARLIEST)
        for day, rows in sorted(after.rows.items()):
            start = datetime.combine(day, EARLIEST.time())
            if rows != before.rows.get(day) and start < recent:
                yield max(start, self.since or start), min(start + ONE_DAY, recent)
        yield recent, LATEST

    def _pages(self, periods: Iterator[Period]) -> Iterator[Period]:
        """Cut periods into pages by the index on the start. Rows of one instant stay together."""
        edge = sql.SQL("""
            select "startTime"::timestamp from {} where "startTime" > {} and "startTime" < {}
            order by "startTime" offset {} limit 1
        """)
        for start, stop in periods:
            while start < stop:
                query = edge.format(self.table, start, stop, self.page_rows)
                found = self._run(partial(_first_cell, query))
                yield start, (start := found or stop)

    def _copy(self, columns: list[sql.Composable], page: Period, database: Database) -> bytes:
        query = sql.SQL("""
            copy (select {} from {} where "startTime" >= {} and "startTime" < {})
            to stdout with (format csv)
        """).format(sql.SQL(", ").join(columns), self.table, *page)
        with database.cursor().copy(query) as copy:
            rows = list(copy)
        content = b"".join(rows)
        if content:  # rows with prompts are a hundred times the size of those without
            self.page_rows = max(min(PAGE_BYTES * len(rows) // len(content), 4 * self.page_rows), 1)
        return content


def _parse(rest: str) -> tuple[dict[str, str], str | None, datetime | None]:
    """Return libpq's options, the schema and the first time. Prisma's own options are dropped."""
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    try:
        url = urlsplit(f"//{rest}")
        query = dict(parse_qsl(url.query.replace("+", "%2B"), keep_blank_values=True))
        # A password with a bare / ? or # runs on into the parts that we print.
        stray = url.path + "".join(
            f"{key}{text}" for key, text in query.items() if key not in known
        )
        if "@" in stray or "#" in rest:
            raise ValueError
        host = url.netloc.rpartition("@")[2].removesuffix(f":{url.port}").strip("[]")
    except ValueError:
        raise CachetallyError(
            "The database's address must read postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "Percent-encode any / ? # [ or ] in the password, or give it in PGPASSWORD."
        ) from None
    parts = {"user": url.username, "password": url.password, "host": host, "port": url.port}
    parts["dbname"] = url.path[1:]
    options = {key: unquote(str(part)) for key, part in parts.items() if part}
    options |= {key: text for key, text in query.items() if key in known}
    return options, query.get("schema"), since_option(query.get("since"))


def _only(paths: list[list[str]], place: list[str]) -> sql.Composed:
    """Return the object at a place in `whole`, with no more than these paths below it."""
    found = sql.SQL("whole #> {}::text[]").format(place)
    if [] in paths:
        return found
    members = (
        sql.SQL("{}, {}").format(key, _only([p[1:] for p in paths if p[0] == key], [*place, key]))
        for key in dict.fromkeys(path[0] for path in paths)
    )
    built = "case jsonb_typeof({}) when 'object' then json_build_object({}) end"
    return sql.SQL(built).format(found, sql.SQL(", ").join(members))


def _first_cell(query: sql.Composed, database: Database) -> Any:
    return (database.execute(query).fetchone() or [None])[0]


def _reason(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.UndefinedTable):
        return f"the database has no table {TABLE}. Say where it is with the option schema"
    return (error.diag.message_primary or str(error)).partition("\n")[0]
