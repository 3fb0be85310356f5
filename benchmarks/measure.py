"""Whole-process wall time and peak memory, for commands whose totals are checked."""

import contextlib
import shlex
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from .inputs import UNKNOWN, Totals

SAMPLE_SECONDS = 0.02
# Listing a process's children reads the whole process table, which would slow the command down.
SAMPLES_PER_LISTING = 10
SECONDS_BEFORE_LAST_ROUND = 45


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Contender:
    """A command, what to do before each run of it, and how to tell what it read."""

    name: str
    command: Sequence[str | Path]
    environment: dict[str, str]
    expected: Totals = UNKNOWN
    totals: Callable[[str], Totals] = lambda output: UNKNOWN
    prepare: Callable[[], object] = lambda: None
    statuses: Sequence[int] = (0,)


def race(
    contenders: Sequence[Contender], rounds: int, folder: Path, logs: Sequence[Path] = ()
) -> list[Timing]:
    """Run the commands in turn on some folders of logs. Return each one's median time and peak."""
    started = time.perf_counter()
    laps = []
    for _ in range(rounds):
        laps.append([run_checked(contender, folder, logs) for contender in contenders])
        if time.perf_counter() - started > SECONDS_BEFORE_LAST_ROUND:
            break
    return [
        Timing(statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs))
        for runs in zip(*laps, strict=True)
    ]


def run_checked(contender: Contender, folder: Path, logs: Sequence[Path] = ()) -> Timing:
    contender.prepare()
    read_through(logs)
    timing, output = run(contender.command, contender.environment, folder, contender.statuses)
    if contender.expected != UNKNOWN:
        found = contender.totals(output)
        pairs = zip(found, contender.expected, strict=True)
        if found == UNKNOWN or any(total not in (None, right) for total, right in pairs):
            raise click.ClickException(f"{contender.name} read {found}, not {contender.expected}")
    return timing


def read_through(folders: Sequence[Path]) -> None:
    """Bring the logs into the page cache, or whoever runs first would pay for the disk."""
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def run(
    command: Sequence[str | Path],
    environment: dict[str, str],
    folder: Path,
    statuses: Sequence[int] = (0,),
) -> tuple[Timing, str]:
    samples = [0]
    has_ended = threading.Event()
    started = time.perf_counter()
    with psutil.Popen(
        command,
        env=environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        sampler = threading.Thread(target=sample_memory, args=(process, samples, has_ended))
        sampler.start()
        try:
            output, errors = process.communicate()
            seconds = time.perf_counter() - started
        finally:
            has_ended.set()
            sampler.join()
    if process.returncode not in statuses:
        typed = shlex.join(map(str, command))
        raise click.ClickException(f"{typed} exited {process.returncode}:\n{errors[-2000:]}")
    return Timing(seconds, max(samples)), output


def sample_memory(root: psutil.Process, samples: list[int], has_ended: threading.Event) -> None:
    """Add up the tree's resident memory. Pages that processes share count once for each."""
    tree = [root]
    while not has_ended.wait(SAMPLE_SECONDS):
        if len(samples) % SAMPLES_PER_LISTING == 0:
            with contextlib.suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
        samples.append(sum(map(resident_bytes, tree)))


def resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
