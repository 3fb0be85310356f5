"""Kills `ingest` at seeded random moments, and checks the store after each kill and each rerun.

python -m benchmarks.kills
"""

import random
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import duckdb

from cachetally.config import Config
from cachetally.store import STATE_FOLDERS, Store
from cachetally.store.engine import as_patterns
from cachetally.store.writer import STAGING

from .bench import PROGRAM, Bench
from .inputs import Traffic
from .inputs.records import claude

# Enough for the logs to be read by worker processes.
REQUESTS = 9_000
WRITING_SHARE = 0.25


class Trials:
    """A store of two days, and logs that deliver one of them again and two more."""

    def __init__(self, bench):
        self.bench = bench
        days = [bench.logs(claude, Traffic(REQUESTS, days=1, first_day=n)) for n in range(4)]
        again = shutil.copytree(days[1].folders[0], bench.scratch / "again")
        self.logs = [again, *(day.folders[0] for day in days)]

        self.saved, clean = self.store("saved"), self.store("clean")
        self.ingest(self.logs[1:3], self.saved)
        started = time.perf_counter()
        self.ingest(self.logs, clean)
        self.seconds = time.perf_counter() - started
        self.before, self.clean = contents(self.saved), contents(clean)
        require(self.clean[0] == sum(day.totals.requests for day in days), "wrong clean total")

    def store(self, name):
        return Store(self.bench.scratch / name, Config())

    def start(self, logs, store):
        command = [PROGRAM, "ingest", *logs, "--store", store.location]
        return subprocess.Popen(command, env=self.bench.environment, stdout=subprocess.PIPE)

    def ingest(self, logs, store):
        process = self.start(logs, store)
        process.communicate(timeout=120)
        require(process.returncode == 0, f"ingest exited {process.returncode}")

    def kill(self, store, moments):
        """Kill a run on a copy of the saved store. Return False if it finished first."""
        shutil.rmtree(store.folder, ignore_errors=True)
        shutil.copytree(self.saved.folder, store.folder)
        process = self.start(self.logs, store)
        seconds = self.seconds
        # Half of the kills aim at the short stretch in which the store changes.
        if moments.random() < 0.5:
            seconds *= WRITING_SHARE
            while process.poll() is None and not litter(store):
                time.sleep(0.005)
        time.sleep(moments.uniform(0, seconds))
        process.kill()
        # The pipe closes only when no worker is left to hold it.
        process.communicate(timeout=30)
        return process.returncode != 0

    def kill_and_rerun(self, seed):
        """Return how far the killed run had come."""
        store, moments = self.store(seed), random.Random(seed)
        while not self.kill(store, moments):
            pass
        found = contents(store)
        require(found in (self.before, self.clean), f"{store.location} holds half a run")
        staging = store.folder / STAGING
        if found == self.clean:
            stage = "after the commit"
        elif litter(store):
            stage = "while writing the store"
        else:
            stage = "while reading or merging" if staging.exists() else "at start-up"

        self.ingest(self.logs, store)
        require(contents(store) == self.clean, f"{store.location} differs from a clean run")
        require(not litter(store) and not staging.exists(), f"{store.location} holds litter")
        shutil.rmtree(store.folder)
        return stage


def contents(store):
    """Return the number of rows, and a checksum of every column."""
    paths = as_patterns(store.fetch([file.name for file in store.snapshot().request_files]))
    query = "select count(*), sum(hash(stored)) from read_parquet(?) as stored"
    return duckdb.connect().execute(query, [paths]).fetchall()[0]


def litter(store):
    snapshot = store.snapshot()
    files = (path for name in STATE_FOLDERS for path in (store.folder / name).rglob("*.*"))
    names = {path.relative_to(store.folder).as_posix() for path in files}
    return names - snapshot.names - snapshot.superseded.keys()


def require(condition, fault):
    if not condition:
        raise click.ClickException(fault)


@click.command(help=__doc__.splitlines()[0])
@click.option("--kills", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kills, seed):
    trials = Trials(Bench(Path(__file__).parent / "work/kills", 1, seed, 1))
    with ThreadPoolExecutor(2) as threads:
        stages = Counter(threads.map(trials.kill_and_rerun, [f"{seed}-{n}" for n in range(kills)]))
    for stage, count in stages.most_common():
        click.echo(f"{count:4} {stage}")
    click.echo(
        f"After each of {kills} kills the store was whole, and a rerun equalled a clean run."
    )


if __name__ == "__main__":
    main()
