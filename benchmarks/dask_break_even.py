"""From what volume `run --scheduler` is quicker than one machine.

python -m benchmarks.dask_break_even

A cluster on this machine's own cores shows what Dask adds and what stays on the coordinator.
Larger clusters are projected from that, with no allowance for the network.
"""

import os
import resource
from pathlib import Path

import click
from distributed import LocalCluster

from .bench import Bench
from .inputs import Traffic
from .inputs.records import claude
from .measure import run, run_checked

SMALL = 1_000
MACHINES = (2, 4, 16)


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(bench, requests, scheduler):
    """Return seconds alone, seconds on the cluster, and the coordinator's CPU seconds of those."""
    logs = bench.logs(claude, Traffic(requests))
    alone = run_checked(bench.reading("run", logs), bench.scratch)
    shared = bench.reading("run", logs, "--scheduler", scheduler)
    shared.prepare()
    # The workers are still running, so only the command counts as a child that has ended.
    before = children_cpu_seconds()
    timing, output = run(shared.command, shared.environment, bench.scratch)
    coordinator = children_cpu_seconds() - before
    if shared.totals(output) != logs.totals:
        raise click.ClickException("the cluster's totals are wrong")
    return alone.seconds, timing.seconds, coordinator


@click.command(help=__doc__.splitlines()[0])
@click.option("--requests", default=2_000_000, show_default=True, help="The larger volume.")
@click.option("--seed", default=1, show_default=True)
def main(requests, seed):
    bench = Bench(Path(__file__).parent / "work/dask", 1, seed, 1)
    cores = os.cpu_count()
    with LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        # The first small run has the workers load their libraries.
        _, small, large = (
            measure(bench, volume, cluster.scheduler_address) for volume in (SMALL, SMALL, requests)
        )

    click.echo(f"{'requests':>10} {'alone':>8} {'cluster':>8} {'coordinator CPU':>16}")
    for volume, (alone, shared, coordinator) in (SMALL, small), (requests, large):
        click.echo(f"{volume:10,} {alone:7.2f}s {shared:7.2f}s {coordinator:15.2f}s")

    overhead = max(small[1] - small[0], 0)
    alone, shared, coordinator = (
        (high - low) / (requests - SMALL) for low, high in zip(small, large, strict=True)
    )
    serial = min(coordinator / cores, shared)
    for machines in MACHINES:
        gain = alone - serial - (shared - serial) / machines
        verdict = "never quicker"
        if gain > 0:
            verdict = (
                f"quicker from {overhead / gain:,.0f} requests a run, a minute quicker from "
                f"{(overhead + 60) / gain:,.0f}, at best {alone / (alone - gain):.1f}x as fast"
            )
        click.echo(f"projected for {machines} machines like this one: {verdict}")


if __name__ == "__main__":
    main()
