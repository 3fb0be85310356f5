"""From the store to its readers: the dashboard, the terminal or JSON, and last the e-mail."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import msgspec

from ..analysis import Warehouse
from ..analysis.cautions import selection_caveats
from ..mail import Mailing, deliver
from ..report.answers import answer
from ..report.dated_copies import Claim, Entry, claim_of, keep
from ..report.figures import gather
from ..report.markup import prepare
from ..report.page import render
from ..report.summary import summary
from ..terminal import printable
from ..wording import say

WIDEST_SUMMARY = 100
JSON_KEYS = (
    *("totals", "change", "waterfall", "findings", "alerts", "causes", "workloads", "days"),
    *("daily_losses", "fixes", "invoices"),
)


def publish(
    warehouse: Warehouse,
    config_path: Path | None,
    out: str,
    mailing: Mailing,
    added: int | None = None,
) -> None:
    """Write the dashboard and print the summary before any mail is tried.

    `added` is the number of new requests, where this is the end of a run.
    """
    warehouse.require_matches()
    claim = claim_of(warehouse.selection, warehouse.config, is_run=added is not None)
    # DuckDB works without the interpreter's lock, so Python's slow starts can run beside it.
    with ThreadPoolExecutor(1) as beside:
        beside.submit(prepare)
        report = gather(warehouse, config_path, is_stale=added == 0)
    answers = answer(report)
    page = render(report, is_one_off=claim == Claim.ONE_OFF)
    totals = report.totals
    entry = Entry(
        answers.period,
        answers.filters,
        totals["token_hit_rate"],
        totals["saved_usd"],
        totals["could_save_usd"],
        sum(alert.is_open for alert in answers.alerts),
        claim,
    )
    address = keep(page, totals["last_day"], entry, out.rstrip("/"), warehouse.config)

    for line in summary(answers, min(shutil.get_terminal_size().columns, WIDEST_SUMMARY)):
        click.echo(line)
    click.echo(f"\n{say('summary.page', address=address)}")
    _warn(warehouse)
    deliver(mailing, warehouse, report, page, address)


def print_json(warehouse: Warehouse, config_path: Path | None) -> None:
    """Print every figure of the dashboard as one JSON object."""
    warehouse.require_matches()
    report = gather(warehouse, config_path)
    figures: dict[str, Any] = {key: getattr(report, key) for key in JSON_KEYS} | {
        "caveats": [note.text for note in answer(report).caveats],
        "details": {"overall": report.overall, "workloads": report.featured},
    }
    click.echo(msgspec.json.format(msgspec.json.encode(figures)))
    _warn(warehouse)


def _warn(warehouse: Warehouse) -> None:
    """Name mistakes in the options. These may name any workload, so they stay out of the page."""
    for caveat in selection_caveats(warehouse):
        click.echo(f"Warning: {printable(caveat)}", err=True)
