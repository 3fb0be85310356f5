"""The part of one snapshot of the store that a selection covers."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import xxhash

from ..config import Config
from ..schema import PriceKey
from ..selection import Selection, Window, resolve_window
from ..store import UNTIMED, Day, Snapshot, Store
from .strays import TimedDay, traffic_days

SHELF = "tables"
UNUSED_FILE_SECONDS = 7 * 86400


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
        return resolve_window(
            self.selection, self.config.timezone, self.span[1:] if self.span else []
        )

    @cached_property
    def stray_days(self) -> dict[str, Day]:
        """The days that lie outside `span`."""
        return {
            name: day
            for name, (day, first_at, _) in self.timed_days.items()
            if self.span and not self.span[0] <= first_at <= self.span[1]
        }

    @cached_property
    def has_strays(self) -> bool:
        """Whether the views cover strays. A report does only if its own dates ask for them."""
        since, until = self.window.since, self.window.until
        is_past_traffic = bool(since and self.span and since > self.span[1])
        return not self.selection.last_days or bool(until) or is_past_traffic

    @cached_property
    def days(self) -> dict[str, Day]:
        """The stored days that the window touches. No other day's files are opened."""
        days = {
            name: day
            for name, (day, first_at, last_at) in self.timed_days.items()
            if self.window.touches(first_at, last_at)
            and (self.has_strays or name not in self.stray_days)
        }
        if self.window.has_untimed and UNTIMED in self.snapshot.days:
            days[UNTIMED] = self.snapshot.days[UNTIMED]
        return days

    @cached_property
    def span(self) -> tuple[datetime.datetime, datetime.datetime] | None:
        """The first and last time of the store's real traffic."""
        if (bills := self.snapshot.bills) and not self.snapshot.rows:
            return bills.first_at, bills.last_at
        read_at = max((run.finished_at for run in self.snapshot.runs), default=None)
        days = traffic_days(list(self.timed_days.values()), read_at)
        return (days[0].first_at, days[-1].last_at) if days else None

    @cached_property
    def price_keys(self) -> list[PriceKey]:
        keys = {key for day in self.snapshot.days.values() for key in day.price_keys}
        keys.update(self.snapshot.bills.price_keys if self.snapshot.bills else ())
        return sorted(keys, key=str)

    @cached_property
    def models(self) -> list[str]:
        """Every model in the store, as stored."""
        return sorted({key.model for key in self.price_keys if key.model})

    @cached_property
    def has_several_layers(self) -> bool:
        return len({layer for day in self.snapshot.days.values() for layer in day.layers}) > 1

    @cached_property
    def now(self) -> datetime.datetime:
        return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)

    def cached(self, name: str, inputs: bytes, write: Callable[[Path], None]) -> Path:
        """Return the disposable file made from these inputs. `name` has {} for their hash."""
        name = self.cache_name(name, inputs)
        if path := self.store.cached(name, SHELF):
            return path
        self.sweep_cache()
        return self.store.cache(name, write, SHELF)

    def cache_name(self, name: str, inputs: bytes) -> str:
        return name.format(xxhash.xxh3_128_hexdigest(inputs))

    def sweep_cache(self) -> None:
        self.store.sweep_cache(set(), SHELF, UNUSED_FILE_SECONDS)
