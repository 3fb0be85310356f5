"""Groups days, so that they share one pass of the derive steps and one file per table."""

import datetime
from collections.abc import Callable, Iterable, Mapping

from ..store import UNTIMED, Day

EPOCH = datetime.date(1970, 1, 1)
UNTIMED_NUMBER = -1
# Planning the steps costs about as much as running them on this many rows.
SMALL_ROWS = 60_000
# Days that no longer grow go in batches of up to half of what the default memory holds.
LARGE_ROWS = 450_000
ROWS_PER_BODY = 30
GROWING_DAYS = 2

Batch = tuple[int, ...]


def day_number(day: str) -> int:
    return UNTIMED_NUMBER if day == UNTIMED else (datetime.date.fromisoformat(day) - EPOCH).days


def weight(days: Iterable[Day]) -> int:
    """Return how many rows without a body would take as much memory as these days."""
    return sum(day.rows * (ROWS_PER_BODY if "prompt" in day.columns else 1) for day in days)


def group_days(days: Mapping[int, Day], is_built: Callable[[Batch], bool]) -> list[Batch]:
    """Return the days' numbers in batches, in order, keeping those that are already built.

    Batches are cut at powers of two of the day number, and not counted off from the first day, so
    that adding or pruning a day leaves the distant ones as they are.
    """

    def group(batch: Batch) -> list[Batch]:
        if len(batch) == 1 or sum(days[number].rows for number in batch) <= SMALL_ROWS:
            return [batch]
        is_settled = batch[-1] <= max(days) - GROWING_DAYS
        may_be_whole = is_settled and weight(days[number] for number in batch) <= LARGE_ROWS
        if may_be_whole and is_built(batch):
            return [batch]
        parts = [part for half in halves(batch) for part in group(half)]
        return [batch] if may_be_whole and not any(map(is_built, parts)) else parts

    return group(tuple(sorted(days))) if days else []


def halves(batch: Batch) -> tuple[Batch, Batch]:
    bit = ((batch[0] + 1) ^ (batch[-1] + 1)).bit_length() - 1
    middle = sum(not (number + 1) >> bit & 1 for number in batch)
    return batch[:middle], batch[middle:]
