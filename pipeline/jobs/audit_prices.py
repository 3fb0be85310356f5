"""What a fault that `audit` found would cost on a workload's stored traffic."""

import re
from functools import cache

from ..analysis import Warehouse
from ..analysis.literals import literal
from ..prompts.invalidators import Comparison, Invalidator

MONTH_DAYS = 30
# What these leave unread is not written either.
UNCACHED_KINDS = ("not_enabled", "too_short", "unmarked_content")
# How `misses` names the kinds that it spells otherwise, as a cause or a detail.
MISS_NAMES = {"model": "model_switched", "unmarked_content": "unmarked"}
# How often a date or time changes, by the finest unit that it shows.
PERIOD_SECONDS = ((r"\d:\d\d:\d\d|\d{6}| ago", 0), (r"\d:\d\d", 60), (r"\d ?[AaPp][Mm]\b", 3600))
DAY_SECONDS = 86_400


class Stakes:
    """Prices faults on the requests that a warehouse has selected."""

    def __init__(self, warehouse: Warehouse) -> None:
        warehouse.require_matches()
        self.warehouse = warehouse
        self.value = cache(self._value)

    def usd_per_30_days(self, fault: Invalidator, comparison: Comparison) -> float | None:
        """Return the reads that the fault would lose and those that it already does, in dollars."""
        later = comparison.later
        kept_blocks = min(fault.index, comparison.entry_blocks)
        if fault.kind in ("not_enabled", "too_short"):
            kept_blocks = 0
        elif fault.difference is None and fault.kind == "timestamp":
            marks = [index + 1 for index in later.marks if index < fault.index]
            kept_blocks = max(marks, default=0) if later.needs_marks else fault.index
        stake = (
            later.tokens(kept_blocks),
            later.tokens(later.head_blocks),
            fault.kind not in UNCACHED_KINDS,
            period_of(fault.value) if fault.kind == "timestamp" else 0,
        )
        extra = self.value(f"from reads_at_stake({', '.join(map(literal, stake))})")
        if extra is None:
            return None
        name = literal(MISS_NAMES.get(fault.kind, fault.kind))
        lost = self.value(f"select sum(lost_usd) from misses where {name} in (cause, detail)")
        # From the workload's first request, as it may be newer than the window.
        days = self.value(
            "select greatest(epoch(max(last_at) - min(first_at)) / 86400, 1) from hourly_usage"
        )
        return max(extra + (lost or 0), 0) * MONTH_DAYS / (days or 1)

    def _value(self, sql: str) -> float | None:
        (row,) = self.warehouse.rows(sql)
        (found,) = row.values()
        return None if found is None else float(found)


def period_of(time_text: str) -> int:
    periods = (seconds for pattern, seconds in PERIOD_SECONDS if re.search(pattern, time_text))
    return next(periods, DAY_SECONDS)
