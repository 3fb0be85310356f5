"""cachetally inspect"""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..report.formatting import plural
from ..terminal import printable
from .options import NEEDS_ATTENTION, config_option, map_option
from .output import print_rows

if TYPE_CHECKING:
    from ..ingest.inspection import Inspection
    from ..schema import Request

SHOWN_REASONS = 8
SHOWN_PATHS = 60
COLUMNS = {
    "line": "line",
    "started_at": "started (UTC)",
    "provider": "provider",
    "model": "model",
    "workload": "workload",
    "uncached_tokens": "uncached",
    "cache_read_tokens": "read",
    "cache_write_tokens": "written",
    "output_tokens": "output",
    "request_id": "request_id",
}


@click.command()
@click.argument("logs", nargs=-1, required=True)
@click.option(
    "--rows",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="How many normalized rows to show.",
)
@map_option
@config_option
def inspect(
    logs: tuple[str, ...], rows: int, mappings: tuple[str, ...], config_path: Path | None
) -> None:
    """Show how logs are read, what they lack, and what logging it would unlock. Stores nothing.

    \b
    Example:
      cachetally inspect app.log --map timestamp=meta.sent_at
    """
    from ..config import load_config
    from ..ingest.finding import find_files
    from ..ingest.inspection import inspect_logs
    from ..ingest.mapping import with_mappings

    config = with_mappings(load_config(config_path), mappings)
    found = inspect_logs(find_files(logs, config), config, rows)
    show(overview(found))
    if found.first_rows:
        click.echo("\nFirst rows (a dash is unknown, not zero):")
        print_rows(list(COLUMNS.values()), map(cells, found.first_rows), "table")
    show(missing(found))
    show(suggestions(found))
    records = sum(outcome.records for outcome in found.outcomes)
    has_too_many_rejects = found.rejects.total() > config.check.max_reject_share * records
    if not found.rows or has_too_many_rejects or any(each.error for each in found.outcomes):
        raise click.exceptions.Exit(NEEDS_ATTENTION)


def show(lines: Iterator[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def overview(found: "Inspection") -> Iterator[str]:
    outcomes = found.outcomes
    skipped = sum((outcome.skipped for outcome in outcomes), Counter[str]())
    flagged = sum((outcome.flagged for outcome in outcomes), Counter[str]())
    files = outcomes[0].piece.source if len(outcomes) == 1 else plural(len(outcomes), "file")
    yield files + (f": {', '.join(found.containers)}" if found.containers else "")
    yield (
        f"{plural(sum(outcome.records for outcome in outcomes), 'record')}: "
        f"{plural(found.rows, 'row')}, {sum(outcome.merged for outcome in outcomes):,} merged, "
        f"{skipped.total():,} skipped, {found.rejects.total():,} rejected."
    )
    rejects = Counter(
        {
            f"{reason} (first at {Path(first.source).name}:{first.line})": found.rejects[reason]
            for reason, first in found.first_rejects.items()
        }
    )
    unread = Counter(
        f"{outcome.piece.source}: {outcome.error or 'nothing recognised'}"
        for outcome in outcomes
        if outcome.error or not outcome.is_recognised
    )
    tallies = {
        "Recognised": found.formats,
        "Skipped": skipped,
        "Flagged": flagged,
        "Rejected": rejects,
        "Files not read": unread,
    }
    for title, tally in tallies.items():
        if tally:
            yield from ("", f"{title}:")
            yield from (f"{count:>10,}  {what}" for what, count in tally.most_common(SHOWN_REASONS))
        if len(tally) > SHOWN_REASONS:
            yield f"{'':>10}  and {len(tally) - SHOWN_REASONS:,} more"


def cells(row: "Request") -> list[object]:
    values = {name: getattr(row, name) for name in COLUMNS}
    if row.started_at is not None:
        values["started_at"] = f"{datetime.fromtimestamp(row.started_at / 1e6, UTC):%F %T}"
    return list(values.values())


def missing(found: "Inspection") -> Iterator[str]:
    if lacking := +found.lacking:
        yield from ("", "Missing, and what logging it would unlock:")
    for want, count in lacking.items():
        share = "every row" if count == found.rows else plural(count, "row")
        yield f"  {want.name:<19} {share:>14}  {want.unlocks}"


def suggestions(found: "Inspection") -> Iterator[str]:
    if not found.rows and found.paths:
        yield from ("", "The first records have these fields:")
        listed = ", ".join(list(found.paths)[:SHOWN_PATHS])
        yield from textwrap.wrap(listed, 100, initial_indent="  ", subsequent_indent="  ")
    if guesses := found.likely_mappings():
        yield from ("", "Judging by the names, this mapping may fit. Check it before you use it:")
        yield "  " + " ".join(f"--map {shlex.quote('='.join(pair))}" for pair in guesses.items())
    if "input_tokens" in guesses:
        yield "  Map the input as prompt_tokens if it includes the cache, else as uncached_tokens."
