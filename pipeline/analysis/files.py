"""Queries that read Parquet files, and the writing of a query's rows as one."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import duckdb

from ..errors import CachetallyError
from ..schema import Request, columns, sql_type
from ..store import Day, Store
from ..store.engine import as_patterns
from .literals import literal, quoted

# A request's key is its day, the file within that day, and its row there.
ROW_BITS, FILE_BITS = 28, 12
# A row group is held in memory until it is whole, and cannot spill.
GROUP_ROWS = 61_440
# Only labels gain from a dictionary, and a small limit soon ends the attempt on other columns.
PARQUET_OPTIONS = (
    f"compression zstd, compression_level 1, row_group_size {GROUP_ROWS}, "
    "dictionary_size_limit 1000"
)


def select_requests(store: Store, days: Collection[Day]) -> str:
    """Return a query for the stored rows of these days."""
    files = store.fetch([name for day in days for name in day.files])
    filled = {name for day in days for name in day.columns}
    # A constant costs nothing to read or to compute with, unlike a stored column of nulls.
    listed = [
        f"{quoted(name) if name in filled else 'null'}::{sql_type(column)} as {quoted(name)}"
        for name, column in columns(Request).items()
    ]
    return f"select {', '.join(listed)} {_from_files(files)}"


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


def select_files(paths: Iterable[Path], types: dict[str, str]) -> str:
    """Return a query for Parquet files, or with no files for no rows of these column types."""
    files = list(paths)
    nulls = ", ".join(f'null::{kind} as "{name}"' for name, kind in types.items())
    return f"select {'*' if files else nulls} {_from_files(files)}"


def _from_files(files: list[Path]) -> str:
    if not files:
        return "where false"
    return f"from read_parquet({literal(as_patterns(files))}, hive_partitioning = false)"


def write_parquet(connection: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    connection.execute(copy_to_parquet(query, path))


def copy_to_parquet(query: str, path: Path) -> str:
    return f"copy ({query}) to {literal(path)} (format parquet, {PARQUET_OPTIONS})"
