"""A progress bar on standard error, for long work on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 0.7


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done. Quick work shows nothing."""
    show_after = time.monotonic() + QUIET_SECONDS
    done = 0.0
    draw: Callable[[float], None] | None = None

    def advance(amount: float) -> None:
        nonlocal done, draw
        done += amount
        if draw is None and done < total and time.monotonic() > show_after and sys.stderr.isatty():
            draw = stack.enter_context(_bar(description, total))
        if draw is not None:
            draw(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
