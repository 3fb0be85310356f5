"""From the store to its readers: the dashboard, the terminal or JSON, and last the e-mail."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import click
import msgspec

from ..analysis import Warehouse
from ..analysis.caveats import selection_caveats
from ..mail import Mailing, deliver
from ..report import wording
from ..report.data import gather
from ..report.dated_copies import Entry, claim_of, keep
from ..report.details import gather_details
from ..report.markup import compile_templates
from ..report.page import filter_options, render
from ..report.summary import summary
from ..terminal import printable

WIDEST_SUMMARY = 100


def publish(warehouse: Warehouse, out: str, mailing: Mailing, *, is_run: bool = False) -> None:
    """Write the dashboard and print the summary before any mail is tried."""
    warehouse.require_matches()
    # DuckDB works without the interpreter's lock, so Python's slow starts can run beside it.
    with ThreadPoolExecutor(1) as beside:
        prices_loaded = beside.submit(warehouse.pricing.rates)
        beside.submit(compile_templates)
        warehouse.require("stored_reuse")
        prices_loaded.result()
        report = gather(warehouse)
    page = render(warehouse, report)
    selection, totals = warehouse.selection, report.totals
    window = [(name, getattr(selection, name)) for name in ("since", "until", "month", "timezone")]
    entry = Entry(
        wording.period(totals),
        [f"{name}: {value}" for name, value in [*filter_options(warehouse), *window] if value],
        totals.token_hit_rate,
        totals.saved_usd,
        totals.could_save_usd,
        sum(alert.is_open for alert in report.alerts),
        claim_of(selection, warehouse.config, is_run),
    )
    address = keep(page, totals.last_day, entry, out.rstrip("/"), warehouse.config)

    for line in summary(report, min(shutil.get_terminal_size().columns, WIDEST_SUMMARY)):
        click.echo(line)
    click.echo(f"\nDashboard: {address}")
    _warn(warehouse)
    deliver(mailing, warehouse, report, page)


def print_json(warehouse: Warehouse) -> None:
    """Print every figure of the dashboard as one JSON object."""
    warehouse.require_matches()
    figures = msgspec.structs.asdict(gather(warehouse)) | {"details": gather_details(warehouse)}
    click.echo(msgspec.json.format(msgspec.json.encode(figures)))
    _warn(warehouse)


def _warn(warehouse: Warehouse) -> None:
    """Name mistakes in the options. These may name any workload, so they stay out of the page."""
    for caveat in selection_caveats(warehouse):
        click.echo(f"Warning: {printable(caveat)}", err=True)
