"""Runs steps side by side, as DuckDB plans a query on one core."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result")

LANES = 2


@dataclass
class Step(Generic[Result]):
    name: str
    sources: set[str]
    work: Callable[[], Result]


def run_in_order(steps: Iterator[Step[Result]]) -> dict[str, Result]:
    """Return each step's result by name. A free lane takes the first step whose sources are done.

    The next step is fetched only once a lane has nothing to do, so the first start at once.
    """
    waiting: list[Step[Result]] = []
    running: dict[Future[Result], str] = {}
    results: dict[str, Result] = {}
    with ThreadPoolExecutor(LANES) as pool:
        while True:
            for done in [future for future in running if future.done()]:
                results[running.pop(done)] = done.result()
            is_free = len(running) < LANES
            ready = next((step for step in waiting if step.sources <= results.keys()), None)
            if is_free and ready:
                waiting.remove(ready)
                running[pool.submit(ready.work)] = ready.name
            elif is_free and (step := next(steps, None)):
                waiting.append(step)
            elif running:
                wait(running, return_when=FIRST_COMPLETED)
            else:
                return results
