"""A progress bar on standard error, for long work on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer

QUIET_SECONDS = 0.7


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done. Quick work shows nothing."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    delay = Timer(QUIET_SECONDS, bar.start)
    delay.start()
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()
