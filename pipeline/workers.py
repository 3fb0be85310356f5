"""Where work runs: in processes on this machine, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from importlib import import_module
from typing import ParamSpec, TypeVar

from .errors import CachetallyError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Each costs memory, and past this many the merge is what takes the time.
MAX_PROCESSES = 8
CONNECT_SECONDS = 15


class LocalPool(Executor):
    """A pool of processes that costs nothing until the first task."""

    def __init__(self) -> None:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        self.size = min(cores, MAX_PROCESSES)
        self._pool: Executor | None = None

    def submit(
        self,
        fn: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            context = get_context("fork" if _can_fork() else "spawn")
            self._pool = ProcessPoolExecutor(self.size, context, _follow_parent)
        return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait, cancel_futures=cancel_futures)


@contextmanager
def executor(scheduler: str | None = None) -> Iterator[Executor]:
    """Yield an executor on the Dask cluster at `scheduler`, else on this machine."""
    if scheduler:
        with _cluster(scheduler) as cluster:
            yield cluster
        return
    pool = LocalPool()
    try:
        yield pool
    except BrokenExecutor as error:
        raise CachetallyError(
            "A worker process was killed, perhaps for lack of memory. The store is unharmed."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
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


def _can_fork() -> bool:
    """A fork saves each worker its imports, but is safe only while no other thread has begun."""
    has_threads = threading.active_count() > 1 or {"duckdb", "obstore", "polars"} & set(sys.modules)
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
