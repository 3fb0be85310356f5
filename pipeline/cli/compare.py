"""`cachetally compare`: did a change work?"""

import datetime
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from ..errors import CachetallyError
from ..report.formatting import count, label, percent, usd
from .options import selection_options, store_options
from .output import format_option, print_rows

Row = dict[str, Any]

DEFAULT_REACH = datetime.timedelta(days=30)
VERDICTS = {
    "better": "better",
    "worse": "worse",
    "no_change": "no change",
    "unclear": "no clear change, and the sample is too small to rule one out",
    "too_few_requests": "too few requests to tell: each side needs 20",
    "unknown": "unknown, as the logs lack cache fields",
}


@click.command()
@click.option("--at", required=True, metavar="DATE", help="The day or moment of the change.")
@store_options
@selection_options
@format_option
def compare(
    at: str, store: str, config_path: Path | None, output_format: str, **options: Any
) -> None:
    """Compare each workload before and after a change, by default over 30 days on either side.

    \b
    Example:
      cachetally compare --at 2026-12-22T14:00
    """
    from ..analysis import Warehouse
    from ..config import load_config
    from ..selection import Selection, parse_moment
    from ..store import Store

    config = load_config(config_path)
    changed_at = parse_moment(at, options["timezone"] or config.timezone)
    try:
        options["since"] = options["since"] or f"{changed_at - DEFAULT_REACH}Z"
        options["until"] = options["until"] or f"{changed_at + DEFAULT_REACH}Z"
    except OverflowError:
        raise click.BadParameter(f"{at} is out of range", param_hint="--at") from None
    warehouse = Warehouse(Store(store, config), config, Selection(**options))
    rows = warehouse.rows("from before_and_after(?)", [changed_at])
    for side in ("before", "after"):
        if not any(row[f"{side}_requests"] for row in rows):
            span = warehouse.scope.span
            held = f"runs from {span[0]:%F} to {span[1]:%F}" if span else "has no timed requests"
            raise CachetallyError(
                f"No requests to compare {side} {at}. The store {held}. "
                "Each side reaches 30 days, unless --since or --until says otherwise."
            )

    if output_format == "table":
        click.echo("\n".join(describe(rows, at)))
    else:
        print_rows(list(rows[0]), (list(row.values()) for row in rows), output_format)


def describe(rows: list[Row], at: str) -> Iterator[str]:
    before, after = (max(row[name] or 0 for row in rows) for name in ("before_days", "after_days"))
    yield f"{before:.1f} days before {at}, against {after:.1f} days after."
    for row in rows:
        yield ""
        yield click.style(f"{label(row['workload'])}: {VERDICTS[row['verdict']]}.", bold=True)
        if row["verdict"] in ("better", "worse", "unclear") and row["saving_usd"] is not None:
            yield f"  {saving(row)}"
        yield from figures(row)
        if row["has_other_prices"]:
            yield "  Its models or their prices changed too. The verdict leaves that out."


def saving(row: Row) -> str:
    verb, more = ("Saved", "") if row["saving_usd"] > 0 else ("Cost", " more")
    words = f"{verb} {usd(abs(row['saving_usd']))}{more} at the later volume"
    words += f", give or take {usd(row['margin_usd'])}"
    if row["saving_30d_usd"] is not None:
        words += f": {usd(abs(row['saving_30d_usd']))} per 30 days"
    return f"{words}."


def figures(row: Row) -> Iterator[str]:
    def cause(side: str) -> str:
        name, dollars = row[f"{side}_cause"], row[f"{side}_cause_usd"]
        return f"{name} ({usd(dollars)})" if name else "none"

    def figure(column: str, as_text: Callable[[float | None], str]) -> Callable[[str], str]:
        return lambda side: as_text(row[f"{side}_{column}"])

    lines = {
        "Requests": figure("requests", count),
        "Hit rate": figure("hit_rate", percent),
        "Per million prompt tokens": figure("usd_per_mtok", usd),
        "Lost to misses, a day": figure("lost_usd_per_day", usd),
    }
    if row["before_cause"] or row["after_cause"]:
        lines["Leading cause"] = cause
    for title, text in lines.items():
        before, after = (
            text(side) if row[f"{side}_requests"] else "-" for side in ("before", "after")
        )
        yield f"  {title:<27}{before} -> {after}"
