"""From the store to its readers: the dashboard, the terminal or JSON, and last the e-mail."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import click
import msgspec

from ..analysis import Warehouse
from ..analysis.caveats import selection_caveats
from ..locations import write_bytes
from ..mail import Mailing, deliver
from ..report import INDEX, history
from ..report.data import gather
from ..report.details import gather_details
from ..report.markup import compile_templates
from ..report.page import render
from ..report.summary import summary
from ..terminal import printable

WIDEST_SUMMARY = 100


def publish(warehouse: Warehouse, out: str, mailing: Mailing) -> None:
    """Write the dashboard and print the summary before any mail is tried."""
    # DuckDB works without the interpreter's lock, so Python's slow starts can run beside it.
    with ThreadPoolExecutor(1) as beside:
        prices_loaded = beside.submit(warehouse.pricing.rates)
        beside.submit(compile_templates)
        warehouse.require("stored_reuse")
        prices_loaded.result()
        report = gather(warehouse)
    page = render(warehouse, report)
    folder = out.rstrip("/")
    latest = page
    if report.totals.last_day:
        history.keep(page, report, warehouse, folder)
        latest = history.with_history_link(page)
    write_bytes(f"{folder}/{INDEX}", latest.encode(), warehouse.config)

    for line in summary(report, min(shutil.get_terminal_size().columns, WIDEST_SUMMARY)):
        click.echo(line)
    click.echo(f"\nDashboard: {folder}/{INDEX}")
    _warn(warehouse)
    deliver(mailing, warehouse, report, page)


def print_json(warehouse: Warehouse) -> None:
    """Print every figure of the dashboard as one JSON object."""
    figures = msgspec.structs.asdict(gather(warehouse)) | {"details": gather_details(warehouse)}
    click.echo(msgspec.json.format(msgspec.json.encode(figures)))
    _warn(warehouse)


def _warn(warehouse: Warehouse) -> None:
    """Name mistakes in the options. These may name any workload, so they stay out of the page."""
    for caveat in selection_caveats(warehouse):
        click.echo(f"Warning: {printable(caveat)}", err=True)
