"""Builds the derived tables: a map over days of the steps in sql/derive/.

A day's files are named by a hash of all that they depend on, which is the day itself and the week
before it. Late data therefore rebuilds just the days that it can affect, and nothing needs a lock.
"""

import datetime
import glob
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import duckdb

from ..config import Config
from ..prices import rules_table
from ..progress import progress
from ..schema import Request, columns, sql_type
from ..store import UNTIMED, Snapshot, Store
from ..store.engine import open_duckdb
from .catalog import SQL_FOLDER, sql_files
from .literals import literal
from .scope import Scope, select_files, write_parquet
from .selection import Selection
from .settings import Settings

TABLES = ("reuse", "gaps", "setbacks")
LAST_USES = "last_uses"
FOLLOWED_DAYS = 7
EPOCH = datetime.date(1970, 1, 1)
# Small days share one pass, since planning the steps costs as much as some 30,000 rows.
BATCH_ROWS = 400_000
ROWS_PER_BODY = 10


@dataclass(frozen=True)
class Batch:
    """Consecutive days to work on together. It holds all that a worker needs."""

    store: Store
    setup: str
    request_files: list[str]
    columns: set[str]
    earlier_files: list[str]
    # For each table to write, its file's name for each day number.
    outputs: dict[str, dict[int, str]]
    rows: int


def derive(
    store: Store,
    snapshot: Snapshot,
    days: Sequence[str],
    config: Config,
    executor: Executor | None = None,
) -> dict[str, list[Path]]:
    """Return each derived table's files for these days, building those that are missing."""
    plan = Plan(store, snapshot, config)
    stale = plan.missing(days, TABLES)
    if stale:
        cluster = executor if type(executor).__module__.startswith("distributed") else None
        # In order on one machine, each batch leaves the summaries that the next one needs.
        context = {earlier for day in stale for earlier in plan.week_before(day)}
        unsummarised = plan.missing(context if cluster else context - set(stale), [LAST_USES])
        rounds = [plan.batches(unsummarised, [LAST_USES]), plan.batches(stale, [LAST_USES, *TABLES])]
        with progress("Linking requests", sum(b.rows for work in rounds for b in work)) as advance:
            for batches in rounds:
                for rows in _build_all(batches, cluster):
                    advance(rows)
        store.sweep_cache(
            {plan.name(table, day) for table in (LAST_USES, *TABLES) for day in snapshot.days}
        )
    if not days:
        return plan.empty_tables()
    return {table: [_path(store, plan.name(table, day)) for day in days] for table in TABLES}


class Plan:
    """Names the derived files of one snapshot, and groups the days that lack them."""

    def __init__(self, store: Store, snapshot: Snapshot, config: Config) -> None:
        self.store = store
        self.config = config
        self.days = snapshot.days
        self.settings = Settings(Scope(store, snapshot, config, Selection()))
        self.inputs = {day: self._inputs(day) for day in self.days}

    def name(self, table: str, day: str) -> str:
        days = [day] if table == LAST_USES else [*self.week_before(day), day]
        digest = hashlib.sha256("".join(self.inputs[each] for each in days).encode())
        return f"{table}-{day}-{digest.hexdigest()[:24]}.parquet"

    def week_before(self, day: str) -> list[str]:
        if day == UNTIMED:
            return []
        date = datetime.date.fromisoformat(day)
        dates = (str(date - datetime.timedelta(back)) for back in range(FOLLOWED_DAYS, 0, -1))
        return [earlier for earlier in dates if earlier in self.days]

    def missing(self, days: Iterable[str], tables: Sequence[str]) -> list[str]:
        return [
            day
            for day in sorted(days)
            if not all(self.store.cached(self.name(table, day)) for table in tables)
        ]

    def batches(self, days: Sequence[str], tables: Sequence[str]) -> list[Batch]:
        positions = {day: position for position, day in enumerate(self.days)}
        groups: list[list[str]] = []
        weight = 0
        for day in days:
            stored = self.days[day]
            day_weight = stored.rows * (ROWS_PER_BODY if "prompt" in stored.columns else 1)
            follows = groups and positions[day] == positions[groups[-1][-1]] + 1
            if not follows or weight + day_weight > BATCH_ROWS:
                groups.append([])
                weight = 0
            groups[-1].append(day)
            weight += day_weight
        return [self._batch(group, tables) for group in groups]

    def empty_tables(self) -> dict[str, list[Path]]:
        """Return files that have the tables' columns and no rows."""
        version = hashlib.sha256(_recipe().encode()).hexdigest()[:24]
        names = {table: f"{table}-empty-{version}.parquet" for table in TABLES}
        if not all(map(self.store.cached, names.values())):
            outputs = {table: {0: name} for table, name in names.items()}
            build(Batch(self.store, self._setup(), [], set(), [], outputs, 0))
        return {table: [_path(self.store, name)] for table, name in names.items()}

    def _batch(self, days: list[str], tables: Sequence[str]) -> Batch:
        earlier = self.week_before(days[0]) if TABLES[0] in tables else []
        return Batch(
            self.store,
            self._setup(),
            [name for day in days for name in self.days[day].files],
            {column for day in days for column in self.days[day].columns},
            [self.name(LAST_USES, day) for day in earlier],
            {table: {_number(day): self.name(table, day) for day in days} for table in tables},
            sum(self.days[day].rows for day in days),
        )

    def _setup(self) -> str:
        return "\n".join(
            [
                self.settings.cache_rules(),
                self.settings.default_ttl(),
                self.settings.model_name(),
                f"set variable keepalive_minutes = {self.config.analysis.keepalive_minutes};",
            ]
        )

    def _inputs(self, day: str) -> str:
        pairs = sorted({key[:2] for key in self.days[day].price_keys}, key=str)
        rules = [rules_table([pair], self.config) for pair in pairs]
        inputs = (_recipe(), self.days[day].files, rules, self.config.analysis.keepalive_minutes)
        return hashlib.sha256(repr(inputs).encode()).hexdigest()


def build(batch: Batch) -> int:
    """Run the steps over a batch and keep its files. Return how many requests it held."""
    store = batch.store
    earlier = [_path(store, name) for name in batch.earlier_files]
    earlier_uses = select_files(earlier, {}) if earlier else "from last_uses where false"
    with open_duckdb(store.config) as connection, tempfile.TemporaryDirectory() as scratch:
        connection.execute("set preserve_insertion_order = false")
        connection.execute(f"{batch.setup} create view day_files as {_select_requests(batch)}; {_shared_macros()}")
        connection.execute(_steps("own_day"))
        if set(batch.outputs) != {LAST_USES}:
            connection.execute(f"create view earlier_uses as {earlier_uses}")
            connection.execute(_steps("with_week"))
        for table, names in batch.outputs.items():
            _keep(connection, store, table, names, Path(scratch, table))
    return batch.rows


def _select_requests(batch: Batch) -> str:
    """Return a query for the batch's rows. Columns that hold nothing are constants, and free."""
    paths = [glob.escape(str(path)) for path in batch.store.fetch(batch.request_files)]
    listed = ", ".join(
        f'"{name}"' if name in batch.columns else f'null::{sql_type(column)} as "{name}"'
        for name, column in columns(Request).items()
    )
    if not paths:
        return f"select 0 as request_key, {listed} where false"
    # A row's place in the files joins results back to it more cheaply than its id does.
    return f"""
        select (file_index::bigint << 32) + file_row_number as request_key, {listed}
        from read_parquet({literal(paths)}, hive_partitioning = false)
    """


def _build_all(batches: list[Batch], cluster: Executor | None) -> Iterator[int]:
    if cluster is None:
        # DuckDB uses every core by itself.
        return map(build, batches)
    return (done.result() for done in as_completed([cluster.submit(build, b) for b in batches]))


def _keep(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    table: str,
    names: dict[int, str],
    folder: Path,
) -> None:
    """Write a table as one file per day, in one pass."""
    query = f"select * from {table}"
    if len(names) == 1:
        store.cache(*names.values(), partial(write_parquet, connection, query))
        return
    connection.execute(f"""
        copy ({query}) to {literal(folder)}
        (format parquet, partition_by day_number, write_partition_columns true)
    """)
    no_rows = folder.with_suffix(".parquet")
    for number, name in names.items():
        parts = list(folder.glob(f"day_number={number}/*"))
        if len(parts) > 1:
            store.cache(name, partial(write_parquet, connection, select_files(parts, {})))
            continue
        if not parts and not no_rows.exists():
            write_parquet(connection, f"{query} where false", no_rows)
        store.cache(name, partial(shutil.copyfile, parts[0] if parts else no_rows))


def _path(store: Store, name: str) -> Path:
    path = store.cached(name)
    if path is None:
        raise FileNotFoundError(f"{name} vanished from the store's derived files. Try again.")
    return path


def _number(day: str) -> int:
    return -1 if day == UNTIMED else (datetime.date.fromisoformat(day) - EPOCH).days


@cache
def _steps(folder: str) -> str:
    paths = sorted((SQL_FOLDER / "derive" / folder).glob("*.sql"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _shared_macros() -> str:
    return "\n".join(sql_files()[name].text for name in ("written_at", "with_write_ttls"))


@cache
def _recipe() -> str:
    """Return what identifies the way of deriving. DuckDB's hash() may differ between versions."""
    steps = _shared_macros() + _steps("own_day") + _steps("with_week")
    return hashlib.sha256(steps.encode()).hexdigest() + duckdb.__version__
