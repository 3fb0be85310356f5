"""python -m benchmarks"""

import os
import platform
from pathlib import Path

import click
import psutil

from .bench import Bench
from .cases import CASES

CASE_LIST = "\b\nCases:\n" + "\n".join(
    f"  {name:<14}{case.__doc__}" for name, case in CASES.items()
)


@click.command(epilog=CASE_LIST, context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)), metavar="[CASE]...")
@click.option("--scale", default=1.0, help="Input size, as a share of the full one.")
@click.option("--seed", default=1, help="Seed of the synthetic inputs.")
@click.option(
    "--rounds", type=click.IntRange(1), default=3, help="Runs of each command, or fewer if slow."
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="benchmarks/work",
    help="Where inputs and peers are kept. All cases at full size need about 30 GB.",
)
def main(names: tuple[str, ...], scale: float, seed: int, rounds: int, work: Path) -> None:
    """Time cachetally and its peers on synthetic logs, checking every tool's totals.

    Prints the median wall time of the whole process and the peak memory of its process tree.
    """
    click.echo(
        f"{os.cpu_count()} cores ({platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}, "
        f"seed {seed}, scale {scale:g}"
    )
    if scale != 1:
        click.echo("The targets are for scale 1. On small inputs, start-up decides every ratio.")
    bench = Bench(work, scale, seed, rounds)
    failed = []
    for name in names or CASES:
        try:
            CASES[name](bench)
        except click.ClickException as error:
            error.show()
            failed.append(name)
    if bench.missed:
        click.echo("\nMissed:\n  " + "\n  ".join(bench.missed))
    if failed:
        raise click.ClickException(f"These cases failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
