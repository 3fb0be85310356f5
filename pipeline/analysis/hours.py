"""The hourly totals of a large store, kept by day so that each day is summed once."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..parameters import parameters
from ..prices.names import is_named
from ..prices.table import rate_inputs
from ..selection import Selection
from ..store import UNTIMED
from .catalog import SQL_FOLDER
from .files import select_files, write_parquet
from .literals import is_among, literal
from .scope import SHELF, Scope

if TYPE_CHECKING:
    from .warehouse import Warehouse

# Summing fewer requests takes less time than keeping their totals.
KEPT_FROM_ROWS = 500_000


def select_hours(warehouse: "Warehouse") -> str:
    """Return a query for `hourly_sums` of the warehouse's selection."""
    scope = warehouse.scope
    if sum(day.rows for day in scope.days.values()) < KEPT_FROM_ROWS:
        return "select * from hourly_sums"
    config = scope.config
    recipe = [
        rate_inputs([], config),
        msgspec.json.encode([scope.window.timezone, config.workloads, config.models, parameters()]),
        *(path.read_bytes() for path in _sources()),
    ]
    names = {
        day: scope.cache_name("hours-{}.parquet", b"".join([*recipe, _inputs(scope, day)]))
        for day in scope.days
    }
    paths = {day: scope.store.cached(name, SHELF) for day, name in names.items()}
    if missing := [day for day, path in paths.items() if path is None]:
        unfiltered = replace(scope.selection, workloads=(), teams=(), providers=(), models=())
        whole = warehouse.narrowed(unfiltered)
        whole.scope.days = {day: scope.days[day] for day in missing}
        with whole.connection:
            whole.materialize("hourly_sums")
            for day in missing:
                paths[day] = scope.store.cache(names[day], partial(_write, whole, day), SHELF)
        scope.sweep_cache()
    return f"{select_files(filter(None, paths.values()), {})} where {_is_chosen(scope)}"


def _sources() -> list[Path]:
    return sorted(
        path for group in ("base", "money") for path in SQL_FOLDER.glob(f"{group}/**/*.sql")
    )


def _inputs(scope: Scope, name: str) -> bytes:
    """Return what one day's totals depend on: its files, and where the window cuts it."""
    day, window = scope.days[name], scope.window
    if not (day.first_at and day.last_at):  # priced as of today
        return repr((day.files, scope.now.date())).encode()
    cuts = [at for at in (window.since, window.until) if at and day.first_at < at <= day.last_at]
    return repr((day.files, [(at, at == window.since) for at in cuts])).encode()


def _write(whole: "Warehouse", day: str, path: Path) -> None:
    date = literal(None if day == UNTIMED else day)
    query = f"from hourly_sums where hour::date is not distinct from {date}::date"
    write_parquet(whole.connection, query, path)


def _is_chosen(scope: Scope) -> str:
    selection: Selection = scope.selection
    shown = {scope.config.model_name(model) for model in scope.models}
    models = [model for model in shown if any(is_named(model, name) for name in selection.models)]
    choices = (
        ("workload", selection.workloads, selection.workloads),
        ("team", selection.teams, selection.teams),
        ("provider", selection.providers, [name.lower() for name in selection.providers]),
        ("model", selection.models, sorted(filter(None, models))),
    )
    tests = [is_among(column, values) for column, is_given, values in choices if is_given]
    return " and ".join(tests) or "true"
