"""`cachetally compare`: did a change work?"""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ..errors import CachetallyError
from ..parameters import value
from ..terminal import printable
from ..wording import count_text, percent_text, say, usd_text
from .options import selection_options, store_options
from .output import format_option, print_rows

Row = dict[str, Any]

DEFAULT_REACH = datetime.timedelta(days=30)
SIDES = ("before", "after")
FORMATS = {
    "requests": count_text,
    "hit_rate": percent_text,
    "usd_per_mtok": usd_text,
    "lost_usd_per_day": usd_text,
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
    from ..analysis.literals import literal
    from ..config import load_config
    from ..selection import Selection, parse_moment
    from ..store import Store

    config = load_config(config_path)
    changed_at = parse_moment(at, options["timezone"] or config.timezone)
    try:
        if not options["month"]:
            options["since"] = options["since"] or f"{changed_at - DEFAULT_REACH}Z"
            options["until"] = options["until"] or f"{changed_at + DEFAULT_REACH}Z"
    except OverflowError:
        raise click.BadParameter(f"{at} is out of range", param_hint="--at") from None
    warehouse = Warehouse(Store(store, config), config, Selection(**options))
    rows = warehouse.rows(f"from before_and_after({literal(changed_at)})")
    for side in SIDES:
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
    before, after = (max(row[f"{side}_days"] or 0 for row in rows) for side in SIDES)
    yield say("compare.span", before=f"{before:.1f}", at=at, after=f"{after:.1f}")
    for row in rows:
        verdict = say(f"compare.{row['verdict']}", fewest=value("few_requests"))
        yield ""
        yield click.style(f"{printable(row['workload'])}: {verdict}.", bold=True)
        if row["verdict"] in ("better", "worse", "unclear") and row["saving_usd"] is not None:
            yield f"  {saving(row)}"
        yield from figures(row)
        if row["has_other_prices"]:
            yield f"  {say('compare.other_prices')}"


def saving(row: Row) -> str:
    words = say(
        "compare.saved" if row["saving_usd"] > 0 else "compare.cost",
        usd=usd_text(abs(row["saving_usd"])),
        margin=usd_text(row["margin_usd"]),
    )
    if row["saving_30d_usd"] is not None:
        words += say("compare.monthly", usd=usd_text(abs(row["saving_30d_usd"])))
    return f"{words}."


def figures(row: Row) -> Iterator[str]:
    def text(side: str, column: str) -> str:
        figure = row[f"{side}_{column}"]
        if not row[f"{side}_requests"]:
            return "-"
        if column == "cause":
            return f"{figure} ({usd_text(row[f'{side}_cause_usd'])})" if figure else "none"
        return FORMATS[column](figure)

    has_causes = row["before_cause"] or row["after_cause"]
    for column in (*FORMATS, "cause") if has_causes else FORMATS:
        yield f"  {say(f'compare.{column}'):<27}{' -> '.join(text(side, column) for side in SIDES)}"
