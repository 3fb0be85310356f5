"""`cachetally check`: alerts and thresholds as an exit status."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..terminal import printable
from ..wording import say
from .options import NEEDS_ATTENTION, Command, selection_options, store_options
from .output import format_option, print_rows

IGNORABLE = (
    "hit_rate_drop",
    "fault_returned",
    "writes_without_reads",
    "below_break_even",
    "silent_feed",
    "unpriced_model",
    "doubtful_usd",
    "invoice_drift",
)
# As for a report, so that both find the same alerts with the same causes.
WINDOW_DAYS = 30


def threshold(name: str, most: float | None, text: str) -> Callable[[Command], Command]:
    def checked(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
        # Every comparison with NaN is false, so it would pass any range and any data.
        if value is not None and math.isnan(value):
            raise click.BadParameter("give a number")
        return value

    kind = click.FloatRange(0, most)
    return click.option(name, type=kind, metavar="NUMBER", callback=checked, help=text)


@click.command()
@store_options
@selection_options
@click.option(
    "--days",
    type=click.IntRange(1, 36500),
    metavar="NUMBER",
    help="Check this many days at the end of the data.  [default: 1, or all from --since]",
)
@threshold("--min-hit-rate", 1, "Fail if a workload's token hit rate is lower.")
@threshold("--max-lost-usd", None, "Fail if misses lost more dollars in the days checked.")
@threshold("--max-reject-share", 1, "Fail if more of the records were rejected.  [default: 0.01]")
@threshold("--max-silence-hours", None, "Fail if the newest request is older.")
@click.option(
    "--ignore", type=click.Choice(IGNORABLE), multiple=True, help="Pass over this kind of alert."
)
@format_option
def check(
    store: str,
    config_path: Path | None,
    ignore: tuple[str, ...],
    output_format: str,
    **options: Any,
) -> None:
    """Exit with status 3 on an alert, a crossed threshold or data that could not be read.

    \b
    Example:
      cachetally check --min-hit-rate 0.6 --max-silence-hours 30
    """
    from msgspec.structs import replace

    from ..analysis import Warehouse
    from ..config import Check, load_config
    from ..jobs.thresholds import PERIOD, Failure, failures
    from ..selection import Selection
    from ..store import Store

    config = load_config(config_path)
    flags = {name: options.pop(name) for name in Check.__struct_fields__}
    limits = replace(
        config.check, **{name: flag for name, flag in flags.items() if flag is not None}
    )
    config = replace(config, check=limits)
    selection = Selection(**options, last_days=max(WINDOW_DAYS, limits.days + 1))
    days = None if (selection.since or selection.month) and not flags["days"] else limits.days

    warehouse = Warehouse(Store(store, config), config, selection)
    failed = [failure for failure in failures(warehouse, days) if failure.kind not in ignore]
    failed.sort(key=lambda failure: (failure.workload or "", *failure[1:]))

    if output_format != "table":
        print_rows(Failure._fields, failed, output_format)
    elif failed:
        for workload, kind, message in failed:
            click.echo(printable(f"{f'{workload}: ' if workload else ''}{message} [{kind}]"))
    else:
        (newest,) = warehouse.rows(PERIOD)
        age = f" {say('check.newest', **newest)}" if newest["newest"] else ""
        click.echo(say("check.passed") + age)
    if warehouse.scope.stray_days:
        for row in warehouse.rows("from strays select count(*) as requests having requests > 0"):
            click.echo(f"Warning: {say('strays.warning', **row)}", err=True)
    if failed:
        raise SystemExit(NEEDS_ATTENTION)
