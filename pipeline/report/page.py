"""The dashboard: one HTML file that holds its scripts, styles and figures."""

import datetime
import re
import shlex
from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from markupsafe import Markup

from ..analysis import Warehouse
from ..analysis.catalog import sql_files
from ..analysis.literals import literal
from ..locations import absolute
from ..terminal import printable
from . import cache_figures, figures, history_figures
from .data import Report
from .details import gather_details
from .markup import environment, plotly_script, script_hash, static
from .plotting import BASE_LAYOUT

MAX_BYTES = 6_900_000
CREATE_VIEW = re.compile(r"create or replace view \w+ as\n")


def render(warehouse: Warehouse, report: Report) -> str:
    """Return the dashboard for a report that was gathered from this warehouse."""
    details = gather_details(warehouse)
    scripts = [plotly_script(), static("page.js")]
    context = {
        "report": report,
        "totals": report.totals,
        "overall": details.overall,
        "charts": figures.overview(report),
        "cache_figures": cache_figures,
        "history_figures": history_figures,
        "filters": filter_options(warehouse),
        "window_options": list(_window_options(warehouse)),
        "command": partial(_command, warehouse),
        "literal": literal,
        "queries": _queries(),
        "base_layout": BASE_LAYOUT,
        "scripts": scripts,
        "script_hashes": " ".join(map(script_hash, scripts)),
        "made_at": datetime.datetime.now(datetime.UTC),
    }
    template = environment().get_template("workload.html")
    views = {
        workload.workload: Markup(template.render(context, workload=workload, tables=tables))
        for workload in sorted(report.workloads, key=attrgetter("priority"))
        if (tables := details.workloads.get(workload.workload))
    }
    while True:
        page = environment().get_template("dashboard.html").render(context, views=views)
        excess = len(page.encode()) - MAX_BYTES
        if excess <= 0 or not views:
            return page
        # The lightest workloads give up their own view, and keep their row in the table.
        while excess > 0 and views:
            excess -= len(views.popitem()[1].encode())


def filter_options(warehouse: Warehouse) -> list[tuple[str, str]]:
    """Return each --workload, --provider and --model that the report was asked for."""
    selection = warehouse.selection
    chosen = {
        "workload": selection.workloads,
        "provider": selection.providers,
        "model": selection.models,
        "team": selection.teams,
    }
    return [(option, value) for option, values in chosen.items() for value in values]


def _window_options(warehouse: Warehouse) -> Iterator[str]:
    """Yield the options with which `query`, whose default is the whole store, covers the same."""
    window, selection = warehouse.window, warehouse.selection
    span = warehouse.scope.span
    if window.since and (selection.since or (span and span[0] < window.since)):
        yield f"--since={selection.since or f'{window.since.isoformat()}Z'}"
    if selection.until:
        yield f"--until={selection.until}"
    if selection.timezone:
        yield f"--timezone={selection.timezone}"
    for option, value in filter_options(warehouse):
        yield f"--{option}={value}"


def _command(warehouse: Warehouse, name: str, *arguments: str) -> str:
    """Return a command line that is safe to paste into a shell, whatever a log put into it."""
    store = warehouse.store.location
    options = [] if store == absolute(".cachetally") else ["--store", store]
    return shlex.join(map(printable, ["cachetally", name, *options, *arguments]))


def _queries() -> dict[str, str]:
    """Return the query in each of the report's views, with the comment that describes it."""
    return {
        name: CREATE_VIEW.sub("", file.text).rstrip(";\n")
        for name, file in sql_files().items()
        if name.startswith("report_")
    }
