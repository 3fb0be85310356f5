"""The part of one snapshot of the store that a selection covers."""

import datetime
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import duckdb
import xxhash

from ..config import Config
from ..schema import PriceKey, Request, columns, sql_type
from ..selection import Selection, Window, resolve_window
from ..store import UNTIMED, Day, Snapshot, Store
from ..store.engine import as_patterns
from .literals import literal

SHELF = "tables"
UNUSED_FILE_SECONDS = 7 * 86400
# A row group is held in memory until it is whole, and cannot spill.
GROUP_ROWS = 61_440
# Only labels gain from a dictionary, and a small limit soon ends the attempt on other columns.
PARQUET_OPTIONS = f"parquet_version v2, row_group_size {GROUP_ROWS}, dictionary_size_limit 1000"


class TimedDay(NamedTuple):
    """A stored day and its first and last start."""

    day: Day
    first_at: datetime.datetime
    last_at: datetime.datetime


@dataclass
class Scope:
    """What the tables under the views are made from."""

    store: Store
    snapshot: Snapshot
    config: Config
    selection: Selection

    @cached_property
    def timed_days(self) -> dict[str, TimedDay]:
        """Every stored day with times, oldest first."""
        return {
            name: TimedDay(day, day.first_at, day.last_at)
            for name, day in self.snapshot.days.items()
            if day.first_at and day.last_at
        }

    @cached_property
    def window(self) -> Window:
        last_times = [day.last_at for day in self.timed_days.values()]
        return resolve_window(self.selection, self.config.timezone, last_times)

    @cached_property
    def days(self) -> dict[str, Day]:
        """The stored days that the window touches. No other day's files are opened."""
        days = {
            name: day
            for name, (day, first_at, last_at) in self.timed_days.items()
            if self.window.touches(first_at, last_at)
        }
        if self.window.has_untimed and UNTIMED in self.snapshot.days:
            days[UNTIMED] = self.snapshot.days[UNTIMED]
        return days

    @cached_property
    def span(self) -> tuple[datetime.datetime, datetime.datetime] | None:
        """The first and last time in the store."""
        days = list(self.timed_days.values())
        return (days[0].first_at, days[-1].last_at) if days else None

    @cached_property
    def price_keys(self) -> list[PriceKey]:
        keys = {key for day in self.snapshot.days.values() for key in day.price_keys}
        return sorted(keys, key=str)

    @cached_property
    def models(self) -> list[str]:
        """Every model in the store, as stored."""
        return sorted({key.model for key in self.price_keys if key.model})

    @cached_property
    def has_several_layers(self) -> bool:
        return len({layer for day in self.snapshot.days.values() for layer in day.layers}) > 1

    def cached(self, name: str, inputs: bytes, write: Callable[[Path], None]) -> Path:
        """Return the disposable file made from these inputs. `name` has {} for their hash."""
        name = name.format(xxhash.xxh3_128_hexdigest(inputs))
        if path := self.store.cached(name, SHELF):
            return path
        self.store.sweep_cache(set(), SHELF, UNUSED_FILE_SECONDS)
        return self.store.cache(name, write, SHELF)


def select_requests(store: Store, days: Collection[Day], *, with_key: bool = False) -> str:
    """Return a query for the stored rows of these days.

    `request_key` is a row's place in the files, which joins more cheaply than its id.
    """
    files = store.fetch([name for day in days for name in day.files])
    filled = {name for day in days for name in day.columns}
    # A constant costs nothing to read or to compute with, unlike a stored column of nulls.
    listed = [
        f'"{name}"' if name in filled else f'null::{sql_type(column)} as "{name}"'
        for name, column in columns(Request).items()
    ]
    if with_key:
        place = "(file_index::bigint << 32) + file_row_number" if files else "0"
        listed.append(f"{place} as request_key")
    return f"select {', '.join(listed)} {_from_files(files)}"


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
    connection.execute(f"copy ({query}) to {literal(path)} (format parquet, {PARQUET_OPTIONS})")
