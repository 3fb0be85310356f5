"""`cachetally run`: the main job, from logs to the dashboard."""

from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

import click

from ..mail import Mailing
from ..report import HISTORY, INDEX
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
    from ..jobs.ingest import ingest
    from ..selection import Selection, resolve_window
    from ..store import Store
    from ..workers import cluster_at

    config = load_ingest_config(config_path, mappings)
    selection = Selection(**options, last_days=DEFAULT_DAYS)
    resolve_window(selection, config.timezone, [])  # a mistyped date fails before the long part
    target = Store(store, config)
    with cluster_at(scheduler) as cluster:
        warm_up = Thread(target=_warm_up, args=[target.read_manifest()[0] is None])
        summary = ingest(
            logs, target, config, cluster, _outputs(out, mailing), when_read=warm_up.start
        )
        print_ingest_summary(summary)
        click.echo()
        # Not before now: the workers start sooner from a process that has not loaded DuckDB.
        from ..analysis import Warehouse
        from ..jobs.publish import publish

        warehouse = Warehouse(target, config, selection, cluster)
        publish(warehouse, config_path, out, mailing, summary.tally.added)
    if summary.needs_attention(config.check.max_reject_share):
        raise SystemExit(NEEDS_ATTENTION)


def _warm_up(is_new_store: bool) -> None:
    """Load what the report needs while DuckDB merges. A store that has run before has its rates."""
    if is_new_store:
        import_module("..prices.rates", __package__)
    import_module("..report.markup", __package__).prepare()


def _outputs(out: str, mailing: Mailing) -> list[str]:
    """Return what the run will write, which its search for logs must pass over."""
    saved_mail = [str(mailing.eml_path)] if mailing.eml_path else []
    return [*(f"{out.rstrip('/')}/{name}" for name in (INDEX, HISTORY)), *saved_mail]
