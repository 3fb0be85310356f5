"""`cachetally prune`."""

from datetime import datetime
from pathlib import Path

import click

from .options import store_options


@click.command()
@store_options
@click.option(
    "--before",
    required=True,
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="The first UTC day to keep.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@click.option("--now", is_flag=True, help="Delete the files at once, even if a query is running.")
def prune(store: str, config_path: Path | None, before: datetime, dry_run: bool, now: bool) -> None:
    """Remove old days from the store. Logs that still hold them do not bring them back.

    \b
    Example:
      cachetally prune --before 2026-01-01
    """
    from ..config import load_config
    from ..jobs.ingest import refresh_views
    from ..store import Store, retention
    from ..wording import plural

    opened = Store(store, load_config(config_path))
    if dry_run:
        files = retention.files_before(opened.snapshot(), before.date())
    else:
        files = retention.prune(opened, before.date(), at_once=now)
        refresh_views(opened)
    requests = plural(sum(file.rows for file in files), "request")
    days = plural(len({file.day for file in files}), "day")
    verb = "Would remove" if dry_run else "Removed"
    click.echo(f"{verb} {requests} on {days} before {before.date()}.")
    if files and not dry_run and not now:
        click.echo("Their files stay for an hour, for running queries; a later run deletes them.")
