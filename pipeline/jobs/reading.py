"""Ingest as a map over files: cuts the logs into tasks, and shares them out among workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..config import Config
from ..ingest.containers import is_splittable
from ..ingest.finding import LogFile
from ..ingest.mapping import checked_paths
from ..ingest.outcome import Piece
from ..locations import is_remote
from ..progress import progress
from ..workers import local_pool, local_workers
from .staged import Opener, Staged, receive, settle_open_rows, stage_on_cluster, stage_pieces

# Work is weighed in bytes of plain log. Below IN_PROCESS_BYTES, starting workers takes longer.
IN_PROCESS_BYTES = 8 << 20
MIN_TASK_BYTES = 256 << 10
TASK_BYTES = 256 << 20
TASKS_PER_WORKER = 2
CLUSTER_WORKERS = 8
# Each worker that shares a file unpacks all of it, so more would gain little.
MAX_SHARES = 4
MIN_SHARE_BYTES = 32 << 20
LOCAL_FILE_BYTES = 8 << 10
REMOTE_FILE_BYTES = 128 << 10
HEAD_BYTES = 1 << 20
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".parquet")
COMPRESSION_RATIO = 8

Work = Callable[[list[Piece], Config], Any]


@dataclass(eq=False)
class Task:
    """One piece of a split file, or any number of whole files."""

    pieces: list[Piece] = field(default_factory=list)
    weight: int = 0


def read_files(
    files: Sequence[LogFile],
    staging: Path,
    config: Config,
    cluster: Executor | None,
    openers: Mapping[str, Opener] = {},
) -> Staged:
    """Read the files into chunks under `staging`, numbering lines from the start of each file.

    `openers` has the sources that are no files, such as a database.
    """
    run = partial(_run_tasks, staging=staging, config=config, cluster=cluster, openers=openers)
    results = run(files, may_split=True)
    if again := {source for _, staged in results for source in staged.not_splittable}:
        results = [each for each in results if each[0].pieces[0].source not in again]
        results += run([file for file in files if file.source in again], may_split=False)
    everything = Staged()
    lines_before = 0
    for task, staged in results:
        if task.pieces[0].start == 0:
            lines_before = 0
        for chunk in staged.chunks:
            chunk.lines_before = lines_before
        lines_before += staged.lines
        everything.absorb(staged)
    settle_open_rows(everything, staging)
    if everything.calls:
        for name in checked_paths(config.mapping).keys() - everything.mapped:
            everything.flagged[f"the path mapped to {name} is in no record"] += everything.calls
    return everything


def _run_tasks(
    files: Sequence[LogFile],
    may_split: bool,
    staging: Path,
    config: Config,
    cluster: Executor | None,
    openers: Mapping[str, Opener],
) -> list[tuple[Task, Staged]]:
    """Return each task with its result, a file's pieces in order."""
    workers = CLUSTER_WORKERS if cluster else local_workers()
    weighed = [(file, _weight(file)) for file in files]
    total = sum(weight for _, weight in weighed)
    is_small = not cluster and (total <= IN_PROCESS_BYTES or workers == 1)
    # A whole number of rounds, so that the workers end together.
    rounds = max(TASKS_PER_WORKER, -(-total // (workers * TASK_BYTES)))
    task_bytes = max(MIN_TASK_BYTES, -(-total // (workers * rounds)))
    # Only this process can read its own pipes.
    own = [file for file, _ in weighed if is_small or not file.version]
    here = [Task([Piece(file.source) for file in own], sum(map(_weight, own)))] if own else []
    shared = [each for each in weighed if not is_small and each[0].version]
    sent = list(_plan(shared, task_bytes, min(workers, MAX_SHARES) if may_split else 1))
    if len(sent) == 1 and not cluster:
        here, sent = here + sent, []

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
            results[task] = stage_pieces(task.pieces, config, staging, openers)
            advance(task.weight)
        for future in as_completed(futures):
            task = futures.pop(future)
            results[task] = receive(staging, *future.result()) if cluster else future.result()
            advance(task.weight)
    return [(task, results[task]) for task in here + sent]


def _plan(weighed: Sequence[tuple[LogFile, int]], task_bytes: int, shares: int) -> Iterator[Task]:
    task = Task()
    for file, weight in weighed:
        is_large = weight > task_bytes and shares > 1 and not is_remote(file.source)
        if is_large and len(pieces := split(file, task_bytes, shares)) > 1:
            yield from (Task([piece], weight // len(pieces)) for piece in pieces)
            continue
        task.pieces.append(Piece(file.source))
        task.weight += weight
        if task.weight >= task_bytes:
            yield task
            task = Task()
    if task.pieces:
        yield task


def split(file: LogFile, piece_bytes: int, shares: int) -> list[Piece]:
    """Cut plain JSON Lines into equal ranges. Any other file is shared out block by block."""
    try:
        with open(file.source, "rb") as stream:
            head = stream.read(HEAD_BYTES)
    except OSError:  # reading it will say why
        return [Piece(file.source)]
    if not is_splittable(head):
        count = min(shares, -(-_weight(file) // MIN_SHARE_BYTES))
        return [Piece(file.source, share=share, shares=count) for share in range(count)]
    count = -(-file.size // piece_bytes)
    starts = [file.size * index // count for index in range(count)]
    return [Piece(file.source, *ends) for ends in zip(starts, [*starts[1:], None], strict=True)]


def _weight(file: LogFile) -> int:
    ratio = COMPRESSION_RATIO if file.source.lower().endswith(COMPRESSED) else 1
    return file.size * ratio + (REMOTE_FILE_BYTES if is_remote(file.source) else LOCAL_FILE_BYTES)
