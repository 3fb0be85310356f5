"""Ingest as a map over files: cuts the logs into tasks, and stages what each task reads."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import Config
from ..ingest.read import Outcome, Piece, read_pieces, split
from ..locations import LogFile, is_remote
from ..progress import progress
from .workers import LocalPool

if TYPE_CHECKING:
    from ..store.staging import Chunk

# Work is weighed in bytes of plain log. Below IN_PROCESS_BYTES, starting workers takes longer.
IN_PROCESS_BYTES = 16 << 20
TASK_BYTES = 64 << 20
TASKS_PER_WORKER = 4
CLUSTER_WORKERS = 8
LOCAL_FILE_BYTES = 4 << 10
REMOTE_FILE_BYTES = 128 << 10
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".parquet")
COMPRESSION_RATIO = 8


@dataclass
class Task:
    """One piece of a split file, or any number of whole files."""

    pieces: list[Piece] = field(default_factory=list)
    weight: int = 0


@dataclass
class Staged:
    """What was read."""

    outcomes: list[Outcome] = field(default_factory=list)
    requests: list["Chunk"] = field(default_factory=list)
    rejects: list["Chunk"] = field(default_factory=list)
    # From a cluster, which shares no scratch folder with us: the chunks' bytes, by file name.
    contents: dict[str, bytes] = field(default_factory=dict)


def read_files(
    files: Sequence[LogFile], staging: Path, config: Config, executor: Executor
) -> Staged:
    """Read the files into chunks under `staging`, numbering lines from the start of each file."""
    everything = Staged()
    lines_before = 0
    for staged in _run_tasks(files, staging, config, executor):
        if staged.outcomes[0].piece.start == 0:
            lines_before = 0
        for chunk in staged.requests + staged.rejects:
            chunk.lines_before = lines_before
        lines_before += staged.outcomes[0].lines
        everything.outcomes += staged.outcomes
        everything.requests += staged.requests
        everything.rejects += staged.rejects
    return everything


def stage_pieces(pieces: list[Piece], config: Config, staging: Path) -> Staged:
    from ..store.staging import stage, stage_requests

    staged = Staged()
    staged.outcomes = read_pieces(
        pieces,
        config,
        lambda table: staged.requests.append(stage_requests(table, staging)),
        lambda table: staged.rejects.append(stage(table, staging)),
    )
    return staged


def stage_on_cluster(pieces: list[Piece], config: Config) -> Staged:
    with tempfile.TemporaryDirectory(prefix="cachetally-") as folder:
        staged = stage_pieces(pieces, config, Path(folder))
        return replace(
            staged, contents={path.name: path.read_bytes() for path in Path(folder).iterdir()}
        )


def _run_tasks(
    files: Sequence[LogFile], staging: Path, config: Config, executor: Executor
) -> list[Staged]:
    """Return each task's result, with a file's pieces in order."""
    is_local = isinstance(executor, LocalPool)
    workers = executor.size if isinstance(executor, LocalPool) else CLUSTER_WORKERS
    total = sum(map(_weight, files))
    is_small = is_local and (total <= IN_PROCESS_BYTES or workers == 1)
    # Only this process can read its own pipes.
    here = [file for file in files if is_small or file.version is None]
    elsewhere = [file for file in files if not is_small and file.version is not None]

    task_bytes = min(TASK_BYTES, total // (workers * TASKS_PER_WORKER) + 1)
    tasks = list(_plan(elsewhere, task_bytes))
    futures = {
        executor.submit(stage_pieces, task.pieces, config, staging)
        if is_local
        else executor.submit(stage_on_cluster, task.pieces, config): number
        for number, task in enumerate(tasks)
    }
    # The merge's libraries load while the workers read.
    import_module("..store.requests", __package__)

    results = {}
    with progress("Reading logs", total) as advance:
        for number, task in enumerate(_plan(here, TASK_BYTES), start=len(tasks)):
            results[number] = stage_pieces(task.pieces, config, staging)
            advance(task.weight)
        for future in as_completed(futures):
            number = futures.pop(future)
            results[number] = _receive(future.result(), staging)
            advance(tasks[number].weight)
    return [results[number] for number in sorted(results)]


def _receive(staged: Staged, staging: Path) -> Staged:
    for chunk in staged.requests + staged.rejects:
        if chunk.path.name in staged.contents:
            chunk.path = staging / chunk.path.name
            chunk.path.write_bytes(staged.contents.pop(chunk.path.name))
    return staged


def _plan(files: Sequence[LogFile], task_bytes: int) -> Iterator[Task]:
    task = Task()
    for file in files:
        pieces = _pieces(file, task_bytes)
        if len(pieces) > 1:
            yield from (Task([piece], _weight(file) // len(pieces)) for piece in pieces)
            continue
        task.pieces += pieces
        task.weight += _weight(file)
        if task.weight >= task_bytes:
            yield task
            task = Task()
    if task.pieces:
        yield task


def _pieces(file: LogFile, piece_bytes: int) -> list[Piece]:
    if file.size <= piece_bytes or is_remote(file.source):
        return [Piece(file.source)]
    try:
        return split(file.source, file.size, piece_bytes)
    except OSError:  # reading it will say why
        return [Piece(file.source)]


def _weight(file: LogFile) -> int:
    ratio = COMPRESSION_RATIO if file.source.lower().endswith(COMPRESSED) else 1
    return file.size * ratio + (REMOTE_FILE_BYTES if is_remote(file.source) else LOCAL_FILE_BYTES)
