"""cachetally audit"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..terminal import printable
from .options import NEEDS_ATTENTION, config_option

if TYPE_CHECKING:
    from ..jobs.audit import Audit, Case


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--model", metavar="NAME", help="The model, for bodies that do not name it.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@config_option
def audit(
    files: tuple[str, ...], model: str | None, as_json: bool, config_path: Path | None
) -> None:
    """Find what silently breaks the cache in two or more request bodies. Exits 3 on a finding.

    \b
    Example:
      cachetally audit first-request.json second-request.json
    """
    import msgspec

    from ..config import load_config
    from ..jobs.audit import audit_files

    try:
        result = audit_files(files, model, load_config(config_path))
    except RecursionError:
        raise click.ClickException("A request body is nested too deeply to compare.") from None
    if result.bodies < 2:
        raise click.UsageError("Found one request body. Give two or more, in the order sent.")
    for reason, count in result.skipped.items():
        click.echo(f"Skipped {count:,}: {reason}.", err=True)
    for name in sorted(result.unknown_minimums):
        click.echo(printable(f"Minimum length not checked for {name}: unknown."), err=True)
    if as_json:
        summary = {"bodies": result.bodies, "compared": result.compared, "cases": result.cases}
        click.echo(msgspec.json.format(msgspec.json.encode(summary)))
    else:
        click.echo("\n".join(map(printable, report_lines(result))))
    if result.cases:
        raise SystemExit(NEEDS_ATTENTION)


def report_lines(result: "Audit") -> Iterator[str]:
    for case in result.cases:
        yield from case_lines(case)
    count = sum(len(case.findings) for case in result.cases)
    yield (
        f"{count or 'No'} finding{'' if count == 1 else 's'} in {result.bodies:,} request bodies "
        f"({result.compared:,} compared with an earlier one)."
    )


def case_lines(case: "Case") -> Iterator[str]:
    yield f"{case.request}, compared with {case.compared_with}"
    for finding in case.findings:
        repeats = f"  ({finding.requests:,} requests)" if finding.requests > 1 else ""
        yield ""
        yield f"  {finding.kind} at {finding.place}{repeats}"
        yield f"    {finding.problem} {finding.note or ''}".rstrip()
        if finding.later is not None:
            yield f"    earlier: {finding.earlier}"
            yield f"    later:   {finding.later}"
        yield f"    Fix: {finding.fix}"
    yield ""
    yield "  Corrected order of assembly"
    for number, step in enumerate(case.corrected_order, 1):
        yield f"    {number}. {step}"
    yield ""
    yield f"  Watch {case.watch}: it should cover the repeated part from request 2 on."
    yield ""
