"""Builds the derived tables: a map of the steps in sql/derive/ over batches of days.

A batch's files are named by a hash of all that they depend on, which is its days and the week
before them. Late data therefore rebuilds just what it can affect, and nothing needs a lock.
"""

import glob
import hashlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Event

import duckdb

from ..errors import CachetallyError
from ..prices import rules_table
from ..progress import progress
from ..schema import Request, columns, sql_type
from ..store import Day, Store
from ..store.engine import MEMORY_BYTES, open_duckdb
from ..workers import LocalPool
from .batches import LARGE_ROWS, UNTIMED_NUMBER, Batch, day_number, group_days, weight
from .catalog import SQL_FOLDER, sql_files
from .literals import literal
from .scope import select_files, write_parquet
from .settings import Settings

TABLES = ("reuse", "gaps", "setbacks")
LAST_USES = "last_uses"
FOLLOWED_DAYS = 7
# What a request takes in the joins that put a table's rows together.
BYTES_PER_ROW = 450


@dataclass(frozen=True)
class Task:
    """All that a worker needs to build the files of one batch."""

    store: Store
    setup: str
    days: list[Day]
    earlier_files: list[str]
    earlier_since: int
    outputs: dict[str, str]


def derive(settings: Settings, executor: Executor | None = None) -> dict[str, str]:
    """Return a query for each derived table in the scope, building the files that are missing."""
    plan = Plan(settings)
    cluster = None if isinstance(executor, LocalPool) else executor
    wanted = {day_number(day) for day in settings.scope.days}
    # With no days, an empty batch still gives the tables their columns.
    batches = [batch for batch in plan.batches if wanted.intersection(batch)] or [()]
    if stale := plan.lacking(batches, TABLES):
        context = {earlier for batch in stale for earlier in plan.context(batch)}
        # In order on one machine, each batch leaves the last uses that the next one needs.
        bare = plan.lacking(context if cluster else context - set(stale), [LAST_USES])
        rounds = [
            [plan.task(batch, [LAST_USES]) for batch in bare],
            [plan.task(batch, [LAST_USES, *TABLES]) for batch in stale],
        ]
        with progress("Linking requests", sum(map(len, rounds))) as advance:
            for tasks in rounds:
                for _ in _build_on(cluster, tasks) if cluster else _build_here(tasks):
                    advance(1)
        plan.store.sweep_cache(
            {plan.name(table, batch) for table in (LAST_USES, *TABLES) for batch in plan.batches}
        )
    condition = "" if UNTIMED_NUMBER in wanted else f" where day_number != {UNTIMED_NUMBER}"
    return {
        table: _select_cached(plan.store, [plan.name(table, batch) for batch in batches], condition)
        for table in TABLES
    }


class Plan:
    """The batches of one snapshot, and the names of their files."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = settings.scope.store
        self.days = {day_number(name): day for name, day in settings.scope.snapshot.days.items()}
        self.inputs = {number: self._inputs(day) for number, day in self.days.items()}
        self.batches = group_days(self.days, lambda batch: not self.lacking([batch], [LAST_USES]))

    def name(self, table: str, batch: Batch) -> str:
        numbers = batch if table == LAST_USES else (*self._week_before(batch), *batch)
        inputs = _recipe() + "".join(self.inputs[number] for number in numbers) + str(batch)
        return f"{table}-{hashlib.sha256(inputs.encode()).hexdigest()[:24]}.parquet"

    def context(self, batch: Batch) -> list[Batch]:
        """Return the batches that hold the week before this one."""
        week = set(self._week_before(batch))
        return [earlier for earlier in self.batches if week.intersection(earlier)]

    def lacking(self, batches: Collection[Batch], tables: Sequence[str]) -> list[Batch]:
        return [
            batch
            for batch in sorted(batches)
            if not all(self.store.cached(self.name(table, batch)) for table in tables)
        ]

    def task(self, batch: Batch, tables: Sequence[str]) -> Task:
        settings = self.settings
        setup = (
            settings.cache_rules(),
            settings.default_ttl(),
            settings.model_name(),
            f"set variable keepalive_minutes = {settings.config.analysis.keepalive_minutes};",
        )
        return Task(
            self.store,
            "\n".join(setup),
            [self.days[number] for number in batch],
            [self.name(LAST_USES, earlier) for earlier in self.context(batch)],
            min(self._week_before(batch), default=0),
            {table: self.name(table, batch) for table in tables},
        )

    def _week_before(self, batch: Batch) -> list[int]:
        week = range(batch[0] - FOLLOWED_DAYS, batch[0]) if batch else ()
        return [number for number in week if number in self.days and number != UNTIMED_NUMBER]

    def _inputs(self, day: Day) -> str:
        config = self.settings.config
        pairs = sorted({key[:2] for key in day.price_keys}, key=str)
        rules = [rules_table([pair], config) for pair in pairs]
        return repr((day.files, rules, config.analysis.keepalive_minutes))


def build(task: Task) -> None:
    """Run the steps over one batch and keep its files."""
    _link(task, _summarise(task, lanes=1))


def _summarise(task: Task, lanes: int) -> duckdb.DuckDBPyConnection:
    """Run the steps that need only the batch's own days, with a share of the machine."""
    connection = open_duckdb(task.store.config, lanes=lanes)
    connection.execute(f"""
        set preserve_insertion_order = false;
        -- A checkpoint would compress tables that are about to be thrown away.
        set checkpoint_threshold = '1TB';
        {task.setup}
        create view day_files as {_select_requests(task)};
        {_steps("own_day")}
    """)
    _keep(task, connection, LAST_USES)
    return connection


def _link(task: Task, connection: duckdb.DuckDBPyConnection) -> None:
    """Run the steps that need the last uses of the week before."""
    with connection:
        if task.outputs.keys() == {LAST_USES}:
            return
        condition = f" where day_number >= {task.earlier_since}"
        earlier = (
            _select_cached(task.store, task.earlier_files, condition)
            if task.earlier_files
            else "select * from last_uses where false"
        )
        connection.execute(f"create view earlier_uses as {earlier}; {_steps('with_week')}")
        [(memory,)] = connection.execute(f"select {MEMORY_BYTES}").fetchall()
        needed = sum(day.rows for day in task.days) * BYTES_PER_ROW
        if needed > memory:
            # The joins of a slice must fit beside the tables that they read.
            _fill_in_slices(connection, 8 * needed // memory)
        for table in TABLES:
            _keep(task, connection, table)


def _fill_in_slices(connection: duckdb.DuckDBPyConnection, slices: int) -> None:
    """Replace the tables' views by their rows, made from a slice of the requests at a time.

    A chain of wide joins cannot spill far enough for a day much larger than the memory limit.
    """
    statements = [
        "alter view batch_requests rename to all_batch_requests",
        "alter table setback_requests rename to all_setback_requests",
    ]
    for number in range(slices):
        statements += [
            f"create or replace temp table {name} as "
            f"select * from all_{name} where request_key % {slices} = {number}"
            for name in ("batch_requests", "setback_requests")
        ]
        fill = "insert into {}_rows" if number else "create temp table {}_rows as"
        statements += [f"{fill.format(table)} select * from {table}" for table in TABLES]
    statements += [f"create or replace temp view {t} as select * from {t}_rows" for t in TABLES]
    connection.execute(";".join(statements))


def _keep(task: Task, connection: duckdb.DuckDBPyConnection, table: str) -> None:
    write = partial(write_parquet, connection, f"select * from {table}")
    task.store.cache(task.outputs[table], write)


def _build_on(cluster: Executor, tasks: list[Task]) -> Iterator[None]:
    return (done.result() for done in as_completed([cluster.submit(build, t) for t in tasks]))


def _build_here(tasks: list[Task]) -> Iterator[None]:
    """Build batches in order, two at a time unless one needs all the memory.

    DuckDB leaves cores idle while it plans and while it works on a batch of ordinary size.
    """
    fit_in_half = all(weight(task.days) <= LARGE_ROWS for task in tasks)
    lanes = 2 if len(tasks) > 1 and fit_in_half else 1
    summarised = [Event() for _ in tasks]

    def build_in_turn(position: int) -> None:
        try:
            connection = _summarise(tasks[position], lanes)
        finally:
            summarised[position].set()
        for earlier in summarised[:position]:
            earlier.wait()
        _link(tasks[position], connection)

    with ThreadPoolExecutor(lanes) as threads:
        yield from threads.map(build_in_turn, range(len(tasks)))


def _select_requests(task: Task) -> str:
    """Return a query for the batch's rows. Columns that hold nothing are constants, and free."""
    files = task.store.fetch(name for day in task.days for name in day.files)
    filled = {column for day in task.days for column in day.columns}
    listed = ", ".join(
        f'"{name}"' if name in filled else f'null::{sql_type(column)} as "{name}"'
        for name, column in columns(Request).items()
    )
    if not files:
        return f"select 0 as request_key, {listed} where false"
    patterns = [glob.escape(str(path)) for path in files]
    # A row's place in the files joins results back to it more cheaply than its id does.
    return f"""
        select (file_index::bigint << 32) + file_row_number as request_key, {listed}
        from read_parquet({literal(patterns)}, hive_partitioning = false)
    """


def _select_cached(store: Store, names: Sequence[str], condition: str) -> str:
    paths: list[Path] = []
    for name in names:
        if not (path := store.cached(name)):
            raise CachetallyError(f"{name} vanished from the store's derived files. Try again.")
        paths.append(path)
    return f"select * from ({select_files(paths, {})}{condition})"


@cache
def _steps(folder: str) -> str:
    paths = sorted((SQL_FOLDER / "derive" / folder).glob("*.sql"))
    if folder == "own_day":
        paths[:0] = [sql_files()[name].path for name in ("written_at", "with_write_ttls")]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def _recipe() -> str:
    """Return what identifies the way of deriving. DuckDB's hash() may differ between versions."""
    steps = _steps("own_day") + _steps("with_week")
    return hashlib.sha256(steps.encode()).hexdigest() + duckdb.__version__
