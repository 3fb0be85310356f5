"""Ingest as a map over files: cuts the logs into tasks, and shares them out among workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..config import Config
from ..ingest.finding import LogFile
from ..ingest.read import Piece, split
from ..locations import is_remote
from ..progress import progress
from ..workers import local_pool, local_workers
from .staged import Staged, receive, stage_on_cluster, stage_pieces

# Work is weighed in bytes of plain log. Below IN_PROCESS_BYTES, starting workers takes longer.
IN_PROCESS_BYTES = 8 << 20
MIN_TASK_BYTES = 256 << 10
TASK_BYTES = 64 << 20
TASKS_PER_WORKER = 4
CLUSTER_WORKERS = 8
LOCAL_FILE_BYTES = 4 << 10
REMOTE_FILE_BYTES = 128 << 10
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".parquet")
COMPRESSION_RATIO = 8

Work = Callable[[list[Piece], Config], Any]


@dataclass(eq=False)
class Task:
    """One piece of a split file, or any number of whole files."""

    pieces: list[Piece] = field(default_factory=list)
    weight: int = 0


def read_files(
    files: Sequence[LogFile], staging: Path, config: Config, cluster: Executor | None
) -> Staged:
    """Read the files into chunks under `staging`, numbering lines from the start of each file."""
    everything = Staged()
    lines_before = 0
    for task, staged in _run_tasks(files, staging, config, cluster):
        if task.pieces[0].start == 0:
            lines_before = 0
        for chunk in staged.requests + staged.rejects:
            chunk.lines_before = lines_before
        lines_before += staged.lines
        everything.absorb(staged)
    return everything


def _run_tasks(
    files: Sequence[LogFile], staging: Path, config: Config, cluster: Executor | None
) -> list[tuple[Task, Staged]]:
    """Return each task with its result, a file's pieces in order."""
    workers = CLUSTER_WORKERS if cluster else local_workers()
    weighed = [(file, _weight(file)) for file in files]
    total = sum(weight for _, weight in weighed)
    is_small = not cluster and (total <= IN_PROCESS_BYTES or workers == 1)
    task_bytes = total // (workers * TASKS_PER_WORKER)
    task_bytes = TASK_BYTES if is_small else min(TASK_BYTES, max(MIN_TASK_BYTES, task_bytes))
    # Only this process can read its own pipes.
    here = list(_plan([each for each in weighed if is_small or not each[0].version], task_bytes))
    sent = list(_plan([each for each in weighed if not is_small and each[0].version], task_bytes))

    results = {}
    with ExitStack() as stack:
        futures: dict[Future[Any], Task] = {}
        if sent:
            pool = cluster or stack.enter_context(local_pool())
            work: Work = stage_on_cluster if cluster else partial(stage_pieces, staging=staging)
            # The longest first, so that no worker is left to finish one alone.
            longest_first = sorted(sent, key=lambda task: -task.weight)
            futures = {pool.submit(work, task.pieces, config): task for task in longest_first}
        # The merge's libraries load while the workers read.
        import_module(".delivery", __package__)
        advance = stack.enter_context(progress("Reading logs", total))
        for task in here:
            results[task] = stage_pieces(task.pieces, config, staging)
            advance(task.weight)
        for future in as_completed(futures):
            task = futures.pop(future)
            results[task] = receive(staging, *future.result()) if cluster else future.result()
            advance(task.weight)
    return [(task, results[task]) for task in here + sent]


def _plan(weighed: Sequence[tuple[LogFile, int]], task_bytes: int) -> Iterator[Task]:
    task = Task()
    for file, weight in weighed:
        if file.size > task_bytes and len(pieces := _pieces(file, task_bytes)) > 1:
            yield from (Task([piece], weight // len(pieces)) for piece in pieces)
            continue
        task.pieces.append(Piece(file.source))
        task.weight += weight
        if task.weight >= task_bytes:
            yield task
            task = Task()
    if task.pieces:
        yield task


def _pieces(file: LogFile, piece_bytes: int) -> list[Piece]:
    if is_remote(file.source):
        return [Piece(file.source)]
    try:
        return split(file.source, file.size, piece_bytes)
    except OSError:  # reading it will say why
        return [Piece(file.source)]


def _weight(file: LogFile) -> int:
    ratio = COMPRESSION_RATIO if file.source.lower().endswith(COMPRESSED) else 1
    return file.size * ratio + (REMOTE_FILE_BYTES if is_remote(file.source) else LOCAL_FILE_BYTES)
