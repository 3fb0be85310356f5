"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

NEEDS_ATTENTION = 3

Command = TypeVar("Command", bound=Callable[..., Any])


def combine(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Return one decorator that applies the options in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Settings file.  [default: cachetally.toml, if there is one]",
)
store_options = combine(
    click.option(
        "--store",
        default=".cachetally",
        show_default=True,
        metavar="PATH",
        help="The store: a folder or an s3:// prefix.",
    ),
    config_option,
)
# These arrive as keyword arguments that `Selection` takes as they are.
period_options = combine(
    click.option("--since", metavar="DATE", help="First day or moment to cover."),
    click.option("--until", metavar="DATE", help="Last day to cover, or the moment to stop at."),
    click.option("--month", metavar="YYYY-MM", help="Cover one calendar month."),
    click.option("--untimed", is_flag=True, help="Keep requests with no time, despite dates."),
    click.option("--timezone", metavar="ZONE", help="Where days begin and end.  [default: UTC]"),
    click.option("--team", "teams", multiple=True, help="Cover only this team."),
)
selection_options = combine(
    period_options,
    click.option("--workload", "workloads", multiple=True, help="Cover only this workload."),
    click.option("--provider", "providers", multiple=True, help="Cover only this provider."),
    click.option("--model", "models", multiple=True, help="Cover only this model."),
)
map_option = click.option(
    "--map",
    "mappings",
    multiple=True,
    metavar="FIELD=PATH",
    help="Where a home-made log keeps a field, such as timestamp=meta.sent_at.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the work on this Dask cluster."
)
