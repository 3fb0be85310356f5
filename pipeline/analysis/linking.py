"""Runs the steps in sql/derive/ over a batch of days, here or on a cluster."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Event

import duckdb

from ..errors import CachetallyError
from ..store import Day, Store
from ..store.engine import MEMORY_BYTES, open_duckdb
from .batches import LARGE_ROWS, weight
from .catalog import SQL_FOLDER, sql_files
from .files import select_files, select_requests, write_parquet
from .slices import cut_slices, write_in_slices

TABLES = ("reuse", "gaps", "setbacks")
LAST_USES = "last_uses"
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
        create view day_files as {select_requests(task.store, task.days, with_key=True)};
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
            select_cached(task.store, task.earlier_files, condition)
            if task.earlier_files
            else "select * from last_uses where false"
        )
        connection.execute(f"create view earlier_uses as {earlier}; {_steps('with_week')}")
        [(memory,)] = connection.execute(f"select {MEMORY_BYTES}").fetchall()
        needed = sum(day.rows for day in task.days) * BYTES_PER_ROW
        # The joins of a slice must fit beside the tables that they read.
        slices = cut_slices(connection, memory // BYTES_PER_ROW // 3) if needed > memory else []
        for table in TABLES:
            _keep(task, connection, table, slices)


def _keep(
    task: Task, connection: duckdb.DuckDBPyConnection, table: str, slices: Sequence[str] = ()
) -> None:
    write = partial(write_in_slices, slices=slices) if slices else write_parquet
    task.store.cache(task.outputs[table], partial(write, connection, f"select * from {table}"))


def build_on(cluster: Executor, tasks: list[Task]) -> Iterator[None]:
    return (done.result() for done in as_completed([cluster.submit(build, t) for t in tasks]))


def build_here(tasks: list[Task]) -> Iterator[None]:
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


def select_cached(store: Store, names: Sequence[str], condition: str) -> str:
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
def recipe() -> str:
    """Return what identifies the way of deriving. DuckDB's hash() may differ between versions."""
    steps = _steps("own_day") + _steps("with_week")
    return hashlib.sha256(steps.encode()).hexdigest() + duckdb.__version__
