"""`cachetally run`: the main job, from logs to the dashboard."""

from pathlib import Path
from typing import Any

import click

from ..mail import Mailing
from .ingest import ingest_options, load_ingest_config, print_ingest_summary
from .options import NEEDS_ATTENTION, store_options
from .report import DEFAULT_DAYS, report_options


@click.command()
@store_options
@report_options
@ingest_options
def run(
    logs: tuple[str, ...],
    store: str,
    config_path: Path | None,
    mappings: tuple[str, ...],
    scheduler: str | None,
    out: str,
    mailing: Mailing,
    **options: Any,
) -> None:
    """Read logs, write the dashboard for their last 30 days and print a summary.

    \b
    Example:
      cachetally run logs/ --email team@example.com
    """
    from ..analysis import Selection, Warehouse
    from ..analysis.selection import resolve_window
    from ..jobs.ingest import ingest
    from ..jobs.publish import outputs, publish
    from ..store import Store
    from ..workers import executor

    config = load_ingest_config(config_path, mappings)
    selection = Selection(**options, last_days=DEFAULT_DAYS)
    resolve_window(selection, config.timezone, [])  # a mistyped date fails before the long part
    target = Store(store, config)
    with executor(scheduler) as workers:
        summary = ingest(logs, target, config, workers, outputs(out, mailing))
        print_ingest_summary(summary)
        click.echo()
        publish(Warehouse(target, config, selection, workers), out, mailing)
    if summary.needs_attention:
        raise SystemExit(NEEDS_ATTENTION)
