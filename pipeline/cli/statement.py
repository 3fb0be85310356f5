"""`cachetally statement`: a month's bill by team, for finance."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import CachetallyError
from ..terminal import printable
from ..wording import say
from .options import selection_options, store_options
from .results import FORMAT_OF_SUFFIX, result_options, write_result

if TYPE_CHECKING:
    from ..analysis import Warehouse

# Each row gets its whole cents, and the cents left over go to the largest remainders.
STATEMENT = """
with sums as (
    select
        {keys},
        sum(requests)::bigint as requests,
        sum(unpriced_requests)::bigint as unpriced_requests,
        sum(prompt_tokens)::bigint as prompt_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(saved_usd)::decimal(18, 2) as saved_usd,
        round(100 * sum(usd), 6) as computed,
        round(100 * sum(usd + adjustment), 6) as total
    from statement_lines
    where {is_wanted}
    group by all
),

cents as (
    select
        * exclude (computed, total),
        {computed} as computed_usd,
        {total} as total_usd
    from sums
)

select
    {period} as month,
    * exclude (total_usd),
    total_usd - computed_usd as adjustment_usd,
    total_usd
from cents
where {is_shown}
order by requests is null, {keys}
"""
DISPUTED = "select count(distinct day) as days from bill_rows where is_disputed group by provider"
ROUNDED = """((
    floor({exact}) + (
        row_number() over (order by floor({exact}) - {exact}, {keys})
        <= round(sum({exact}) over ()) - sum(floor({exact})) over ()
    )::integer
) / 100)::decimal(18, 2)"""


@click.command()
@store_options
@selection_options
@click.option(
    "--by",
    "details",
    multiple=True,
    type=click.Choice(["workload", "provider", "model"]),
    help="Split each team's row by this too.",
)
@result_options
def statement(
    store: str,
    config_path: Path | None,
    details: tuple[str, ...],
    output_format: str | None,
    output: Path | None,
    **options: Any,
) -> None:
    """Write a month's bill by team as CSV. The default is the last whole month.

    \b
    Example:
      cachetally statement --month 2026-12 -o december.csv
    """
    from ..analysis.cautions import query_caveats
    from ..analysis.literals import is_among, literal
    from ..analysis.warehouse import open_warehouse
    from ..selection import Selection

    chosen = open_warehouse(store, config_path, Selection(**options))
    selection = chosen.selection
    if not (selection.month or selection.since or selection.until):
        selection = replace(selection, month=_last_whole_month(chosen))
    if chosen.snapshot.bills:  # providers' months are in UTC
        selection = replace(selection, timezone="UTC")
    chosen.narrowed(selection).require_matches()
    # A team's figures are the same on its own statement as on the whole one.
    warehouse = chosen.narrowed(replace(selection, teams=(), workloads=()))
    keys = ", ".join(dict.fromkeys(("team", *details)))
    sql = STATEMENT.format(
        keys=keys,
        period=literal(selection.month or f"{selection.since or ''}..{selection.until or ''}"),
        is_wanted=is_among("workload", selection.workloads) if selection.workloads else "true",
        is_shown=is_among("team", selection.teams) if selection.teams else "true",
        **{exact: ROUNDED.format(exact=exact, keys=keys) for exact in ("computed", "total")},
    )
    warehouse.require_for(sql)
    output_format = output_format or FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "")
    write_result(warehouse.connection, sql, output_format or "csv", output)
    disputed = [say("invoice.disputed", disputed_days=r["days"]) for r in warehouse.rows(DISPUTED)]
    for caveat in *query_caveats(warehouse), *disputed:
        click.echo(f"Warning: {printable(caveat)}", err=True)


def _last_whole_month(warehouse: "Warehouse") -> str:
    """Return the newest month with traffic that has ended, or else the one that has not."""
    if not warehouse.scope.span:
        raise CachetallyError("The store holds no request with a time, so it has no months.")
    first_at, last_at = warehouse.scope.span
    month_before = warehouse.scope.now.replace(day=1) - datetime.timedelta(days=1)
    return f"{max(first_at, min(last_at, month_before)):%Y-%m}"
