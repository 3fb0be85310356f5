"""Runs steps side by side, as DuckDB plans a query on one core."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")

LANES = 2


def run_in_order(
    sources: Mapping[str, set[str]], start: Callable[[str], Callable[[], Result]]
) -> dict[str, Result]:
    """Return each step's result. A free lane takes the first step whose sources are all done.

    `start` readies a step on the caller's thread, and returns the work for the lane.
    """
    waiting, results = dict(sources), {}
    running: dict[Future[Result], str] = {}
    with ThreadPoolExecutor(LANES) as pool:
        while waiting or running:
            unfinished = {*waiting, *running.values()}
            ready = [step for step in waiting if unfinished.isdisjoint(waiting[step])]
            for step in ready[: LANES - len(running)]:
                del waiting[step]
                running[pool.submit(start(step))] = step
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                results[running.pop(done)] = done.result()
    return results
