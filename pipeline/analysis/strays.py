"""Tells the days of real traffic from those that a few wrongly dated records make."""

import datetime
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ..parameters import value
from ..selection import ONE_DAY
from ..store import Day


class TimedDay(NamedTuple):
    """A stored day and its first and last start."""

    day: Day
    first_at: datetime.datetime
    last_at: datetime.datetime


def traffic_days(days: Sequence[TimedDay], read_at: datetime.datetime | None) -> list[TimedDay]:
    """Return the days, oldest first, less the strays at either end. `read_at` is the last run."""
    kept = list(days)
    if read_at:
        latest = read_at + datetime.timedelta(hours=value("clock_skew_hours"))
        while len(runs := _runs(kept, 1)) > 1:
            limit = read_at if _is_thin(runs[-1], runs[:-1]) else latest
            if not runs[-1][0].first_at > limit > kept[0].first_at:
                break
            del kept[-len(runs[-1]) :]
    while len(runs := _runs(kept, value("stray_gap_days"))) > 1 and _is_thin(runs[-1], runs[:-1]):
        del kept[-len(runs[-1]) :]
    while len(runs := _runs(kept, value("early_stray_gap_days"))) > 1:
        if not _is_thin(runs[0], runs[1:]):
            break
        del kept[: len(runs[0])]
    return kept


def _runs(days: list[TimedDay], gap_days: int) -> list[list[TimedDay]]:
    """Cut the days wherever no request came for longer than the gap."""
    runs: list[list[TimedDay]] = []
    for day in days:
        if not runs or day.first_at - runs[-1][-1].last_at > gap_days * ONE_DAY:
            runs.append([])
        runs[-1].append(day)
    return runs


def _is_thin(run: list[TimedDay], others: list[list[TimedDay]]) -> bool:
    requests = sum(timed.day.rows for timed in run)
    daily = [timed.day.rows for other in others for timed in other]
    share: float = value("stray_day_share")
    is_few: bool = requests <= value("stray_requests") and requests < share * sum(daily)
    return is_few or requests < share * median(daily)
