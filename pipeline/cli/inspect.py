"""cachetally inspect"""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..terminal import printable
from ..wording import plural
from .ingest import load_ingest_config
from .options import NEEDS_ATTENTION, config_option, map_option
from .output import print_rows

if TYPE_CHECKING:
    from ..jobs.inspection import Inspection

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
    from ..jobs.inspection import inspect_logs

    config = load_ingest_config(config_path, mappings)
    found = inspect_logs(logs, config, list(COLUMNS), rows)
    show(overview(found))
    if found.first_rows:
        click.echo("\nFirst rows (a dash is unknown, not zero):")
        print_rows(list(COLUMNS.values()), map(cells, found.first_rows), "table")
    show(missing(found))
    show(suggestions(found))
    is_empty = not found.summary.stored_requests and not found.has_report
    if is_empty or found.summary.needs_attention(config.check.max_reject_share):
        raise click.exceptions.Exit(NEEDS_ATTENTION)


def show(lines: Iterator[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def overview(found: "Inspection") -> Iterator[str]:
    summary, tally = found.summary, found.summary.tally
    containers = ", ".join(dict.fromkeys(found.containers))
    yield plural(tally.files, "file") + (f": {containers}" if containers else "")
    yield (
        f"{plural(tally.records, 'record')}: {plural(tally.added, 'request')}, "
        f"{tally.merged:,} merged, {tally.skipped:,} skipped, {tally.rejected:,} rejected."
    )
    if found.has_report:
        yield "Read as a provider's usage or cost report: sums, which are held against the logs."
    unread = dict.fromkeys(summary.unrecognised, "nothing recognised") | summary.unreadable
    tallies = {
        "Recognised": found.formats,
        "Skipped": tally.skip_reasons,
        "Flagged": summary.flags,
        "Rejected": {
            f"{reason} (first at {Path(source).name}:{line})": count
            for reason, count, source, line in found.rejects
        },
        "Files not read": {f"{source}: {why}": 1 for source, why in unread.items()},
    }
    for title, counts in tallies.items():
        if counts:
            yield from ("", f"{title}:")
        for what, count in Counter(dict(sorted(counts.items()))).most_common(SHOWN_REASONS):
            yield f"{count:>10,}  {what}"
        if len(counts) > SHOWN_REASONS:
            yield f"{'':>10}  and {len(counts) - SHOWN_REASONS:,} more"


def cells(row: tuple[object, ...]) -> list[object]:
    return [f"{cell:%F %T}" if isinstance(cell, datetime) else cell for cell in row]


def missing(found: "Inspection") -> Iterator[str]:
    if found.lacking:
        yield from ("", "Missing, and what logging it would unlock:")
    for want, count in found.lacking.items():
        share = "every row" if count == found.summary.stored_requests else plural(count, "row")
        yield f"  {want.name:<19} {share:>14}  {want.unlocks}"


def suggestions(found: "Inspection") -> Iterator[str]:
    if not found.summary.stored_requests and found.paths:
        yield from ("", "The first records have these fields:")
        listed = ", ".join(found.paths[:SHOWN_PATHS])
        yield from textwrap.wrap(listed, 100, initial_indent="  ", subsequent_indent="  ")
    if paths := found.suggestion.paths:
        yield from ("", "This mapping was tried on the first records, and reads them:")
        yield "  " + " ".join(f"--map {shlex.quote('='.join(pair))}" for pair in paths.items())
    if found.suggestion.is_input_unsure:
        yield "  If the input count leaves out the cache, map it to uncached_tokens instead."
