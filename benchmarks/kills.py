"""Kills `ingest` at seeded random moments, and checks the store after each kill and each rerun.

python -m benchmarks.kills
"""

import logging
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from itertools import cycle, product
from pathlib import Path

import boto3
import click
import duckdb
from moto.server import ThreadedMotoServer

from cachetally.config import Config
from cachetally.locations import list_names
from cachetally.store import STATE_FOLDERS, Store
from cachetally.store.engine import as_patterns
from cachetally.store.writer import STAGING

from .bench import PROGRAM, Bench
from .inputs import Traffic
from .inputs.records import claude

REQUESTS = 9_000
WRITING_SHARE = 0.25
BUCKET = "s3://kills"
EMPTY = (0, None)


class Trials:
    """Logs of four days, one of them delivered twice, for a new store or one that has two."""

    def __init__(self, bench):
        self.bench = bench
        days = [bench.logs(claude, Traffic(REQUESTS, days=1, first_day=n)) for n in range(4)]
        again = shutil.copytree(days[1].folders[0], bench.scratch / "again")
        self.logs = [again, *(day.folders[0] for day in days)]
        clean = Store(bench.scratch / "clean", Config())
        started = time.perf_counter()
        ingest(self.logs, clean)
        self.seconds = time.perf_counter() - started
        self.clean = contents(clean)
        require(self.clean[0] == sum(day.totals.requests for day in days), "wrong clean total")

    def kill(self, store, moments):
        """Kill a run. Return False if it finished first."""
        known = state_files(store)
        process = start(self.logs, store)
        seconds = self.seconds
        # Half of the kills aim at the short time in which the store changes.
        if moments.random() < 0.5:
            seconds *= WRITING_SHARE
            while process.poll() is None and state_files(store) == known:
                time.sleep(0.005)
        time.sleep(moments.uniform(0, seconds))
        process.kill()
        # The pipe closes only when no worker is left to hold it.
        process.communicate(timeout=30)
        return process.returncode != 0

    def kill_and_rerun(self, seed, is_remote, is_first):
        """Return where the killed run was writing, and whether it had committed."""
        moments = random.Random(seed)
        while True:
            root = BUCKET if is_remote else self.bench.scratch
            store = Store(f"{root}/{moments.getrandbits(64)}", Config())
            if not is_first:
                ingest(self.logs[1:3], store)
            before = contents(store)
            if self.kill(store, moments):
                break
        found = contents(store)
        require(found in (before, self.clean), f"{store.location} holds half a run")

        ingest(self.logs, store)
        require(contents(store) == self.clean, f"{store.location} differs from a clean run")
        snapshot = store.snapshot()
        # On S3 an upload may be another machine's, so it is left for a day.
        litter = (
            set() if is_remote else state_files(store) - snapshot.names - {*snapshot.superseded}
        )
        require(
            not litter and not (store.folder / STAGING).exists(), f"{store.location} has litter"
        )
        shutil.rmtree(store.folder)
        run = f"{'a first' if is_first else 'a later'} run {'on S3' if is_remote else 'on disk'}"
        return f"{run}, {'before' if found == before else 'after'} the commit"


def start(logs, store):
    command = [PROGRAM, "ingest", *logs, "--store", store.location]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def ingest(logs, store):
    process = start(logs, store)
    process.communicate(timeout=120)
    require(process.returncode == 0, f"ingest exited {process.returncode}")


def contents(store):
    """Return the number of rows, and a checksum of every column."""
    snapshot, _ = store.read_manifest()
    if not snapshot or not snapshot.rows:
        return EMPTY
    paths = as_patterns(store.fetch([file.name for file in snapshot.request_files]))
    query = "select count(*), sum(hash(stored)) from read_parquet(?) as stored"
    return duckdb.connect().execute(query, [paths]).fetchall()[0]


def state_files(store):
    """Return the files on this machine, where an S3 store's are written before their upload."""
    names = list_names(str(store.folder), Config())
    return {name for name in names if name.startswith(STATE_FOLDERS)}


def require(condition, fault):
    if not condition:
        raise click.ClickException(fault)


def serve_s3(scratch):
    """Start an S3 server on loopback, and point this process and its children at it."""
    logging.getLogger("werkzeug").disabled = True
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_EC2_METADATA_DISABLED="true",
        HOME=str(scratch),
        XDG_CACHE_HOME=str(scratch / "cache"),
    )
    boto3.client("s3", endpoint_url=endpoint).create_bucket(Bucket=BUCKET.removeprefix("s3://"))


@click.command(help=__doc__.splitlines()[0])
@click.option("--kills", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kills, seed):
    bench = Bench(Path(__file__).parent / "work/kills", 1, seed, 1)
    serve_s3(bench.scratch)
    trials, kinds = Trials(bench), cycle(product([False, True], repeat=2))
    moments = Counter(trials.kill_and_rerun(f"{seed}-{n}", *next(kinds)) for n in range(kills))
    for moment, count in sorted(moments.items()):
        click.echo(f"{count:4} {moment}")
    click.echo(
        f"After each of {kills} kills the store was whole, and a rerun equalled a clean run."
    )


if __name__ == "__main__":
    main()
