"""Hourly totals from before the window, which baselines and the running total of fixes need.

They are kept on disk by calendar month, so a night computes at most the month before its window.
"""

import dataclasses
import datetime
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import xxhash

from ..parameters import parameters, value
from ..prices.table import rate_inputs
from ..selection import ONE_DAY
from .catalog import sql_files
from .files import select_files, write_parquet
from .literals import literal
from .scope import SHELF, Scope

if TYPE_CHECKING:
    from .warehouse import Warehouse

VIEWS = ("window_hours", "window_losses", "window_ttl_gains")


class Month(NamedTuple):
    """A UTC month, or as much of it as lies before the window, and a hash of its inputs."""

    since: datetime.datetime
    until: datetime.datetime
    key: str

    def file(self, view: str) -> str:
        return f"earlier-{self.key}-{view}.parquet"


def with_earlier(warehouse: "Warehouse", view: str) -> str:
    """Return a query for the rows of one of `VIEWS`, and those that it had before the window."""
    store, months = warehouse.store, _months(warehouse.scope)
    if not months:
        return f"select * from {view}"
    for is_kept, run in groupby(months, lambda month: bool(store.cached(month.file(view), SHELF))):
        if not is_kept:
            _compute(warehouse, list(run))
    paths = filter(None, (store.cached(month.file(view), SHELF) for month in months))
    return f"select * from {view} union all {select_files(paths, {})}"


def _months(scope: Scope) -> list[Month]:
    end = scope.window.since
    days = [day for name, day in scope.timed_days.items() if name not in scope.stray_days]
    if not (end and days and days[0].first_at < end):
        return []
    chosen = scope.selection
    filters = (chosen.workloads, chosen.teams, chosen.providers, chosen.models)
    recipe = (scope.config, filters, parameters(), [file.text for file in sql_files().values()])
    seed = xxhash.xxh3_64_intdigest(msgspec.json.encode(recipe) + rate_inputs([], scope.config))
    # Whether a request missed depends on what was sent in the days before it.
    reach = value("followed_days") * ONE_DAY
    months = []
    firsts = {day.first_at.date().replace(day=1) for day in days if day.first_at < end}
    for first in sorted(firsts):
        since = datetime.datetime.combine(first, datetime.time())
        until = min((since + 31 * ONE_DAY).replace(day=1), end)
        files = [day.day.files for day in days if since - reach <= day.first_at < until]
        key = xxhash.xxh3_128_hexdigest(msgspec.json.encode((since, until, files)), seed)
        months.append(Month(since, until, key))
    return months


def _compute(warehouse: "Warehouse", months: list[Month]) -> None:
    selection = dataclasses.replace(
        warehouse.selection,
        month=None,
        untimed=False,
        since=f"{months[0].since}Z",
        until=f"{months[-1].until}Z",
    )
    earlier = warehouse.narrowed(selection)
    with earlier.connection as connection:
        for view in VIEWS:
            earlier.materialize(view)
            for month in months:
                within = f"hour >= {literal(month.since)} and hour < {literal(month.until)}"
                write = partial(write_parquet, connection, f"from {view} where {within}")
                warehouse.store.cache(month.file(view), write, SHELF)
