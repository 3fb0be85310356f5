"""cachetally audit"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..terminal import printable
from ..wording import plural, usd_text
from .options import NEEDS_ATTENTION, store_options

if TYPE_CHECKING:
    from ..jobs.audit import Case


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--model", metavar="NAME", help="The model, for bodies that do not name it.")
@click.option("--workload", metavar="NAME", help="Price each finding on this workload's traffic.")
@click.option(
    "--max-usd",
    type=click.FloatRange(min=0),
    metavar="DOLLARS",
    help="With --workload, exit 0 unless a finding costs more than this per 30 days.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@store_options
def audit(
    files: tuple[str, ...],
    model: str | None,
    workload: str | None,
    max_usd: float | None,
    as_json: bool,
    store: str,
    config_path: Path | None,
) -> None:
    """Find what silently breaks the cache in request bodies. Exits 3 on a finding.

    \b
    Example:
      cachetally audit first-request.json second-request.json
    """
    import msgspec

    from ..config import load_config
    from ..jobs.audit import audit_files

    if max_usd is not None and not workload:
        raise click.UsageError("--max-usd needs --workload, whose traffic gives the dollars.")
    price = None
    if workload:
        from ..analysis import open_warehouse
        from ..jobs.audit_prices import MONTH_DAYS, Stakes
        from ..selection import Selection

        selection = Selection(workloads=[workload], last_days=MONTH_DAYS)
        price = Stakes(open_warehouse(store, config_path, selection)).usd_per_30_days
    try:
        result = audit_files(files, model, load_config(config_path), price)
    except RecursionError:
        raise click.ClickException("A request body is nested too deeply to compare.") from None
    if result.bodies < 2 and not result.cases:
        raise click.UsageError(
            "One request body shows no fault by itself. Give two or more, in the order sent."
        )
    for reason, count in result.skipped.items():
        click.echo(f"Skipped {count:,}: {reason}.", err=True)
    for name in sorted(result.unknown_minimums):
        click.echo(printable(f"Minimum length not checked for {name}: unknown."), err=True)
    costs = [finding.cost_30d_usd for case in result.cases for finding in case.findings]
    if as_json:
        summary = {"bodies": result.bodies, "compared": result.compared, "cases": result.cases}
        click.echo(msgspec.json.format(msgspec.json.encode(summary)))
    else:
        for case in result.cases:
            click.echo("\n".join(map(printable, case_lines(case, workload))))
        found = plural(len(costs), "finding") if costs else "No findings"
        bodies = f"{result.bodies:,} request {'body' if result.bodies == 1 else 'bodies'}"
        click.echo(f"{found} in {bodies} ({result.compared:,} compared with an earlier one).")
    # What has no price cannot be shown to be cheap.
    if any(max_usd is None or cost is None or cost > max_usd for cost in costs):
        raise SystemExit(NEEDS_ATTENTION)


def case_lines(case: "Case", workload: str | None) -> Iterator[str]:
    is_alone = case.request == case.compared_with
    yield case.request if is_alone else f"{case.request}, compared with {case.compared_with}"
    for finding in case.findings:
        repeats = f"  ({finding.requests:,} requests)" if finding.requests > 1 else ""
        yield ""
        yield f"  {finding.kind} at {finding.place}{repeats}"
        yield f"    {finding.problem} {finding.note or ''}".rstrip()
        if finding.later is not None:
            yield f"    earlier: {finding.earlier}"
            yield f"    later:   {finding.later}"
        if finding.cost_30d_usd is not None:
            cost = usd_text(finding.cost_30d_usd)
            yield f"    On the traffic of {workload}, this change would cost {cost} per 30 days."
        elif workload:
            yield f"    The cost is unknown: {workload} has no priced request with cache counts."
        yield f"    Fix: {finding.fix}"
    yield ""
    yield "  Corrected order of assembly"
    for number, step in enumerate(case.corrected_order, 1):
        yield f"    {number}. {step}"
    yield ""
    yield f"  Watch {case.watch}: it should cover the repeated part from request 2 on."
    yield ""
