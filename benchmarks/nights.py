"""Whether a nightly `run` costs more as the store grows: night 60 against night 30.

python -m benchmarks.nights
"""

import operator
import shutil
from functools import reduce
from pathlib import Path

import click

from .bench import Bench
from .inputs import Traffic
from .inputs.records import claude
from .measure import race, run_checked

NIGHTS = (30, 60)
TARGET = 1.3


@click.command(help=__doc__.splitlines()[0])
@click.option("--requests", default=100_000, show_default=True, help="Requests a day.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(requests, rounds, seed):
    bench = Bench(Path(__file__).parent / "work/nights", 1, seed, rounds)
    days = [bench.logs(claude, Traffic(requests, days=1, first_day=n)) for n in range(NIGHTS[-1])]

    def night(number, start_from):
        # As from cron, every night is given all the logs so far.
        return bench.reading("run", reduce(operator.add, days[:number]), start_from=start_from)

    contenders, saved = [], None
    for number in NIGHTS:
        # History goes in at once, but the night before is an ordinary one.
        for earlier in number - 2, number - 1:
            run_checked(night(earlier, saved), bench.scratch)
            saved = f"after-night-{earlier}"
            shutil.move(bench.scratch / "store", bench.scratch / saved)
        contenders.append(night(number, saved))

    early, late = timings = race(contenders, rounds, bench.scratch)
    for number, timing in zip(NIGHTS, timings, strict=True):
        click.echo(f"night {number}: {timing.seconds:.2f} s, {timing.peak_bytes / 1e6:,.0f} MB")
    ratio = late.seconds / early.seconds
    click.echo(f"{ratio:.2f}x at {requests:,} requests a day (target: at most {TARGET}x)")
    raise SystemExit(ratio > TARGET)


if __name__ == "__main__":
    main()
