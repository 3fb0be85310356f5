"""`cachetally whatif`: what would a move to another model cost?"""

from pathlib import Path
from typing import Any

import click

from ..terminal import printable
from .options import period_options, store_options
from .results import result_options, write_result


@click.command()
@click.option("--workload", "workloads", multiple=True, required=True, help="The one to move.")
@click.option("--model", required=True, help="The model to move it to.")
@click.option(
    "--provider", help="Who would bill it.  [default: the present cloud, else the model's maker]"
)
@click.option("--after-plan", is_flag=True, help="Make the plan's fixes first.")
@click.option(
    "--token-ratio",
    type=click.FloatRange(0.1, 10),
    default=1.0,
    show_default=True,
    help="The other model's tokens for each of today's.",
)
@result_options
@store_options
@period_options
def whatif(
    model: str,
    provider: str | None,
    after_plan: bool,
    token_ratio: float,
    output_format: str | None,
    output: Path | None,
    store: str,
    config_path: Path | None,
    **selection: Any,
) -> None:
    """Price a workload's traffic on another model, under each caching policy.

    \b
    Example:
      cachetally whatif --workload support-chat --model claude-haiku-4-5 --after-plan
    """
    from ..analysis import open_warehouse
    from ..jobs.whatif import price_move
    from ..selection import Selection

    warehouse = open_warehouse(store, config_path, Selection(**selection))
    with warehouse.connection as connection:
        warehouse.require_matches()
        caveats = price_move(warehouse, model, provider, token_ratio, after_plan)
        write_result(connection, "select * from move_costs", output_format, output)
    click.echo("\n".join(map(printable, caveats)), err=True)
