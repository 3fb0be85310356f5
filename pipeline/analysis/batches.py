"""Groups small days, so that they share one pass of the derive steps and one file per table."""

import datetime
from collections.abc import Iterator, Mapping

from ..store import UNTIMED, Day

EPOCH = datetime.date(1970, 1, 1)
UNTIMED_NUMBER = -1
# Planning the steps costs about as much as running them on this many rows.
BATCH_ROWS = 60_000


def day_number(day: str) -> int:
    return UNTIMED_NUMBER if day == UNTIMED else (datetime.date.fromisoformat(day) - EPOCH).days


def group_days(days: Mapping[int, Day]) -> Iterator[tuple[int, ...]]:
    """Yield the days' numbers in batches, in order.

    Batches are cut at powers of two of the day number, and not counted off from the first day, so
    that adding or pruning a day leaves the distant ones as they are.
    """
    numbers = sorted(days)
    if len(numbers) > 1 and sum(day.rows for day in days.values()) > BATCH_ROWS:
        bit = ((numbers[0] + 1) ^ (numbers[-1] + 1)).bit_length() - 1
        for half in (0, 1):
            yield from group_days({n: day for n, day in days.items() if (n + 1) >> bit & 1 == half})
    elif numbers:
        yield tuple(numbers)
