"""What the cases share: a work folder, inputs at one scale and seed, and the printed results."""

import compileall
import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click

import cachetally

from .inputs import Logs, Totals, Traffic, Writer, make_logs
from .measure import Contender, Timing, race, run
from .peers import Peers

PROGRAM = Path(sys.executable).with_name("cachetally")
FLOORS = Path(__file__).with_name("floors.py")
TOTALS = """
    select
        count(*), sum(uncached_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
        sum(output_tokens)
    from {rows}
"""
SMALLEST_INPUT = 20


class Bench:
    def __init__(self, work: Path, scale: float, seed: int, rounds: int) -> None:
        self.work, self.scale, self.seed, self.rounds = work, scale, seed, rounds
        # An installed package has its bytecode, and so should a checkout that is timed.
        compileall.compile_dir(Path(cachetally.__file__).parent, quiet=1)
        self.scratch = work / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        home = self.scratch / "home"
        home.mkdir(parents=True)
        # Peers read the home folder's own agent logs unless they are given another.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home),
            "LANG": "C.UTF-8",
        }
        self.peers = Peers(work / "peers", self.environment)
        self.missed: list[str] = []

    def logs(self, write: Writer, traffic: Traffic) -> Logs:
        requests = max(round(traffic.requests * self.scale), SMALLEST_INPUT)
        scaled = replace(traffic, requests=requests)
        return make_logs(write, scaled, self.seed, self.work / "inputs")

    def command(self, name: str, *arguments: str | Path) -> Contender:
        return Contender(name, [PROGRAM, *arguments], self.environment)

    def reading(
        self,
        verb: str,
        logs: Logs,
        *options: str | Path,
        store: str = "store",
        start_from: str | None = None,
    ) -> Contender:
        """Return `ingest` or `run` into a new store, or into a copy of the store `start_from`."""

        def prepare() -> None:
            shutil.rmtree(self.scratch / store, ignore_errors=True)
            if start_from:
                shutil.copytree(self.scratch / start_from, self.scratch / store)

        command = [PROGRAM, verb, *logs.folders, "--store", store, *options]
        totals = self.store_totals(store)
        return Contender(
            f"cachetally {verb}", command, self.environment, logs.totals, totals, prepare
        )

    def store_totals(self, store: str, rows: str = "requests") -> Callable[[str], Totals]:
        def totals(_: str) -> Totals:
            query = TOTALS.format(rows=rows)
            command = [PROGRAM, "query", query, "--store", store, "--format", "json"]
            [row] = json.loads(run(command, self.environment, self.scratch)[1])
            return Totals(*row.values())

        return totals

    def floor(self, name: str, logs: Logs) -> Contender:
        return Contender(
            f"floor: {name.replace('_', ' ')}",
            [sys.executable, "-P", FLOORS, name, logs.folders[0]],
            self.environment,
            logs.totals,
            lambda output: Totals(*json.loads(output)),
        )

    def race(self, title: str, logs: Logs | None, *contenders: Contender) -> list[Timing]:
        size = f": {logs.totals.requests:,} requests, {logs.size / 1e6:,.0f} MB" if logs else ""
        click.echo(f"\n{title}{size}")
        timings = race(contenders, self.rounds, self.scratch, logs.folders if logs else [])
        for contender, (seconds, peak_bytes) in zip(contenders, timings, strict=True):
            click.echo(f"  {contender.name:<44}{seconds:8.2f} s{peak_bytes / 1e6:8,.0f} MB")
        return timings

    def at_least(self, what: str, value: float, target: float, unit: str = "x") -> None:
        self.judge(what, f"{value:.2f} {unit}", f"at least {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float, unit: str = "x") -> None:
        self.judge(what, f"{value:.2f} {unit}", f"at most {target:g}", value <= target)

    def judge(self, what: str, value: str, target: str, is_met: bool) -> None:
        line = f"{what}: {value} (target: {target})"
        click.echo(f"  {'met   ' if is_met else 'MISSED'} {line}")
        if not is_met:
            self.missed.append(line)
