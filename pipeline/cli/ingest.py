"""`cachetally ingest`, and the parts of it that `run` shares."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..report import INDEX
from .options import NEEDS_ATTENTION, combine, map_option, scheduler_option, store_options

if TYPE_CHECKING:
    from ..config import Config
    from ..jobs.ingest_summary import IngestSummary

DEFAULT_REPORTS = Path("reports")

ingest_options = combine(
    click.argument("logs", nargs=-1, required=True), map_option, scheduler_option
)


def load_ingest_config(config_path: Path | None, mappings: tuple[str, ...]) -> "Config":
    """Return the config with the --map options applied and its mapping checked."""
    from ..config import load_config
    from ..ingest.formats.mapping import with_mappings

    return with_mappings(load_config(config_path), mappings)


def print_ingest_summary(summary: "IngestSummary") -> None:
    for line in summary.lines():
        click.echo(line)
    for warning in summary.warnings():
        click.echo(warning, err=True)


@click.command()
@store_options
@ingest_options
@click.option("--reread", is_flag=True, help="Read unchanged files too, as after an upgrade.")
def ingest(
    logs: tuple[str, ...],
    store: str,
    config_path: Path | None,
    mappings: tuple[str, ...],
    scheduler: str | None,
    reread: bool,
) -> None:
    """Add logs to the store: files, folders, globs, s3:// prefixes, or - for standard input.

    \b
    Example:
      cachetally ingest logs/ 'archive/2026-*.jsonl.gz'
    """
    from ..jobs.ingest import ingest as ingest_logs
    from ..store import Store
    from ..workers import cluster_at

    config = load_ingest_config(config_path, mappings)
    reports = [str(DEFAULT_REPORTS)] if (DEFAULT_REPORTS / INDEX).exists() else []
    with cluster_at(scheduler) as cluster:
        summary = ingest_logs(logs, Store(store, config), config, cluster, reports, reread)
    print_ingest_summary(summary)
    if summary.needs_attention(config.check.max_reject_share):
        raise SystemExit(NEEDS_ATTENTION)
