"""`cachetally report`, and the options that `run` shares with it."""

from pathlib import Path
from typing import Any

import click

from ..mail import Mailing
from .mail_options import mail_options
from .options import combine, scheduler_option, selection_options, store_options

DEFAULT_DAYS = 30


def checked_folder(ctx: click.Context, param: click.Parameter, out: str) -> str:
    if not out or out.lower().endswith(".html"):
        raise click.BadParameter("give a folder; the dashboard is index.html inside it")
    return out


report_options = combine(
    click.option(
        "--out",
        default="reports",
        show_default=True,
        metavar="PATH",
        callback=checked_folder,
        help="Where index.html and its dated copies go: a folder or an s3:// prefix.",
    ),
    selection_options,
    mail_options,
)


@click.command()
@store_options
@report_options
@scheduler_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures, and write no dashboard.")
def report(
    store: str,
    config_path: Path | None,
    out: str,
    mailing: Mailing,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write the dashboard from the store, by default for its last 30 days.

    \b
    Example:
      cachetally report --since 2026-12-01 --workload support-chat
    """
    if as_json and mailing != Mailing():
        raise click.UsageError("--json makes no e-mail. Run the command once for each.")
    from ..analysis import Warehouse
    from ..config import load_config
    from ..jobs.publish import print_json, publish
    from ..selection import Selection
    from ..store import Store
    from ..workers import cluster_at

    config = load_config(config_path)
    selection = Selection(**options, last_days=DEFAULT_DAYS)
    with cluster_at(scheduler) as cluster:
        warehouse = Warehouse(Store(store, config), config, selection, cluster)
        if as_json:
            print_json(warehouse, config_path)
        else:
            publish(warehouse, config_path, out, mailing)
