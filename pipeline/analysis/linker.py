"""Runs the steps in sql/link/ over batches of days, here or on a cluster."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Event

import duckdb

from ..errors import CachetallyError
from ..parameters import parameters
from ..store import Day, Store
from ..store.engine import open_duckdb
from .catalog import SQL_FOLDER, deferred, sql_files
from .files import select_files, select_requests, write_parquet
from .literals import case, create_macro, literal

LAST_USES = "last_uses"
LINK_TABLES = ("links", "nearer_parts", "states", "losses")
SUM_TABLES = ("link_sums",)
# A request's key is its day, the file within that day, and its row there.
ROW_BITS, FILE_BITS = 28, 12
# Copying this many requests is quicker than opening their files again for each step.
COPIED_ROWS = 30_000
SHARED_MACROS = (
    "written_at",
    "with_write_ttls",
    "without_prompt",
    "ruled_cause",
    "shortfall_band",
    "factor_names",
)
SUMMED_VIEWS = ("with_sizes", "linked_requests", "linked_parts")


@dataclass(frozen=True)
class Task:
    """All that a worker needs to build some of the files of one batch."""

    store: Store
    setup: str
    days: dict[int, Day]
    earlier_files: list[str]
    earlier_since: int
    files: dict[str, str]
    wanted: frozenset[str]


def build(task: Task) -> None:
    with _own_day(task, lanes=1) as connection:
        _finish(task, connection)


def build_on(cluster: Executor, tasks: list[Task]) -> Iterator[None]:
    return (done.result() for done in as_completed([cluster.submit(build, t) for t in tasks]))


def build_here(tasks: list[Task], lanes: int) -> Iterator[None]:
    """Build batches in order, since each leaves the last uses that the next one needs."""
    summarised = [Event() for _ in tasks]

    def build_in_turn(position: int) -> None:
        try:
            connection = _own_day(tasks[position], lanes)
        finally:
            summarised[position].set()
        with connection:
            for earlier in summarised[:position]:
                earlier.wait()
            _finish(tasks[position], connection)

    with ThreadPoolExecutor(lanes) as threads:
        yield from threads.map(build_in_turn, range(len(tasks)))


def _own_day(task: Task, lanes: int) -> duckdb.DuckDBPyConnection:
    """Open a connection with a share of the machine, and run what needs only the batch's days."""
    connection = open_duckdb(task.store.config, lanes=lanes)
    # A checkpoint would compress tables that are about to be thrown away.
    connection.execute(f"set checkpoint_threshold = '1TB'; {terms()} {task.setup}")
    if task.wanted & {LAST_USES, *LINK_TABLES}:
        requests = select_keyed(task.store, task.days)
        is_small = sum(day.rows for day in task.days.values()) <= COPIED_ROWS
        kind = "table" if is_small else "view"
        connection.execute(f"create {kind} batch_requests as {requests}; {steps('own_day')}")
        _keep(task, connection, [LAST_USES])
    return connection


def _finish(task: Task, connection: duckdb.DuckDBPyConnection) -> None:
    if task.wanted & set(LINK_TABLES):
        earlier = "from last_uses where false"
        if task.earlier_files:
            since_us = task.earlier_since * 86_400_000_000
            earlier = (
                f"{select_cached(task.store, task.earlier_files)} where started_us >= {since_us}"
            )
        connection.execute(f"create view earlier_uses as {earlier}; {steps('with_week')}")
        _keep(task, connection, LINK_TABLES)
    if task.wanted & set(SUM_TABLES):
        links = select_links(task.store, list(task.days.values()), [task.files["links"]])
        nearer = select_cached(task.store, [task.files["nearer_parts"]])
        connection.execute(f"""
            create view stored_links as {links};
            create view link_states as {select_cached(task.store, [task.files["states"]])};
            create or replace view nearer_parts as {nearer};
            {summing()}
        """)
        _keep(task, connection, SUM_TABLES)


def _keep(task: Task, connection: duckdb.DuckDBPyConnection, tables: Sequence[str]) -> None:
    for table in task.wanted.intersection(tables):
        task.store.cache(task.files[table], partial(write_parquet, connection, f"from {table}"))


def select_keyed(store: Store, days: dict[int, Day]) -> str:
    """Return a query for the requests of these days, each with a key that no other request has."""
    first_keys = [
        ((number << FILE_BITS) + place) << ROW_BITS
        for number, day in days.items()
        for place in range(len(day.files))
    ]
    key = f"({first_keys}::bigint[])[file_index::bigint + 1] + file_row_number" if days else "0"
    requests = select_requests(store, days.values()).removeprefix("select ")
    return f"select ({key})::bigint as request_key, {requests}"


def select_links(store: Store, days: list[Day], link_files: Sequence[str]) -> str:
    """Return a query for the requests of these days, each beside its link."""
    requests, links = select_requests(store, days), select_cached(store, link_files)
    if not days:
        return f"select * from ({requests}) cross join ({links})"
    # DuckDB streams the join only if both sides are bare scans.
    return (
        f"select links.*, {requests.removeprefix('select ')}"
        f" positional join {links.removeprefix('select * from ')} as links"
    )


def select_cached(store: Store, names: Sequence[str]) -> str:
    paths: list[Path] = []
    for name in names:
        if not (path := store.cached(name)):
            raise CachetallyError(f"{name} vanished from the store's derived files. Try again.")
        paths.append(path)
    return select_files(paths, {})


@cache
def steps(folder: str) -> str:
    paths = sorted((SQL_FOLDER / "link" / folder).glob("*.sql"))
    sql = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return deferred(sql.replace("create view", "create or replace view"))


@cache
def terms() -> str:
    """Return the SQL that creates the parameters and the shared macros which the steps call."""
    shared = "\n".join(sql_files()[name].definition for name in SHARED_MACROS)
    every_step = "".join(map(steps, ("own_day", "with_week", "totals")))
    called = set(re.findall(r"(\w+)\(\)", shared + every_step))
    values = parameters()
    # Spelled out, as a search of a list for each request is several times slower.
    gap_bands = ((f"gap_ms <= {edge * 1000}", edge) for edge in values["gap_edges"])
    life_bands = ((f"gap_ms <= {edge * 1000}", edge) for edge in values["lifetime_edges"])
    size_bands = ((f"tokens >= {edge}", edge) for edge in reversed(values["size_edges"]))
    return "\n".join(
        [
            *(
                create_macro(f"{name}()", literal(values[name]))
                for name in values
                if name in called
            ),
            create_macro("gap_band(gap_ms)", case(gap_bands, "null")),
            create_macro("life_band(gap_ms)", case(life_bands, "null")),
            create_macro("size_band(tokens)", case(size_bands, "0")),
            shared,
        ]
    )


@cache
def summing() -> str:
    views = "".join(sql_files()[name].definition for name in SUMMED_VIEWS)
    return deferred(views) + steps("totals")
