"""Where work runs: in processes on this machine, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

from .errors import CachetallyError

# Each costs memory, and past this many the merge is what takes the time.
MAX_PROCESSES = 8
CONNECT_SECONDS = 15

Task = TypeVar("Task")
Result = TypeVar("Result")


def local_workers() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(cores, MAX_PROCESSES)


@contextmanager
def local_pool(processes: int) -> Iterator[Executor]:
    """Yield a pool of processes on this machine, which have started."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if can_fork() else "spawn")
    pool = ProcessPoolExecutor(processes, context, _follow_parent)
    try:
        pool.submit(int)  # a pool forks on its first task
        yield pool
    except BrokenExecutor as error:
        raise CachetallyError(
            "A worker process was killed, perhaps for lack of memory. The store is unharmed."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def share_out(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    helpers: Sequence[Executor],
    on_result: Callable[[Task, Result], object],
    meanwhile: Callable[[], object],
) -> None:
    """Work through tasks in this process and in one of each helper's, each taking the next.

    This process does `meanwhile` when none is left, while the helpers finish.
    """
    waiting = list(tasks)
    turns = iter(waiting)

    def take_turns(helper: Executor | None) -> None:
        try:
            for task in turns:
                on_result(task, helper.submit(work, task).result() if helper else work(task))
        finally:
            waiting.clear()  # so that one failure stops all

    with ThreadPoolExecutor(len(helpers) or 1) as threads:
        helping = [threads.submit(take_turns, helper) for helper in helpers]
        take_turns(None)
        meanwhile()
        for each in helping:
            each.result()


@contextmanager
def cluster_at(scheduler: str | None) -> Iterator[Executor | None]:
    """Yield an executor on the Dask cluster at an address, or None without one."""
    if not scheduler:
        yield None
        return
    try:
        dask = import_module("distributed")
    except ImportError as error:
        raise CachetallyError(
            "--scheduler needs Dask: install cachetally's [dask] extra"
        ) from error
    try:
        client = dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CachetallyError(f"No Dask scheduler at {scheduler}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"The cluster at {scheduler} has no workers yet. Waiting.", file=sys.stderr)
        try:
            # Tasks read files, so equal arguments do not promise an equal result.
            yield client.get_executor(pure=False)
        except dask.KilledWorker as error:
            raise CachetallyError(f"The Dask cluster gave up on a task: {error}") from error


def release_memory() -> None:
    """Give back what the allocators have kept of this process's share of the work."""
    import ctypes

    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def can_fork() -> bool:
    """A fork saves each worker its imports, but is safe only while no other thread has begun."""
    has_threads = threading.active_count() > 1 or {"duckdb", "polars"} & set(sys.modules)
    return sys.platform == "linux" and not has_threads


def _follow_parent() -> None:
    """Make a worker end with its parent, even one that is killed outright."""
    from multiprocessing import parent_process

    def wait_and_exit() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=wait_and_exit, daemon=True).start()
