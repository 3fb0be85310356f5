"""The reasons for `cachetally check` to fail. A threshold that the data cannot be held to fails."""

import datetime
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..analysis import Warehouse
from ..analysis.literals import literal
from ..wording import count_text, say, usd_text

PERIOD = """
    select
        count(*) = 0 as is_empty,
        max(last_at) filter (last_at <= setting('data_until')) as newest_at,
        moment_text(newest_at) as newest,
        epoch(least(setting('until'), utc_now()) - newest_at) / 3600 as silent_hours
    from hourly_usage
"""
WORKLOADS = """
    select
        workload,
        coalesce(sum(cache_read_tokens), 0) as read_tokens,
        sum(known_prompt_tokens) as known_tokens,
        sum(prompt_tokens) as all_tokens,
        sum(requests - known_requests) as unknown_requests,
        bool_or(hour is null or known_requests < requests or unpriced_requests > 0) as has_gaps
    from hourly_usage
    where hour is null or {is_checked}
    group by all
"""
# Any workload may have lost rows, so a filter does not excuse rejects.
ALERTS = """
    select workload, kind, message from all_alerts
    where is_latest and case
        when kind = 'rejects' then is_open
        when kind = 'stray_record' or (workload is null and setting('is_filtered')) then false
        else is_open or {is_recent}
    end
"""
ONE_HOUR = datetime.timedelta(hours=1)


class Failure(NamedTuple):
    workload: str | None
    kind: str
    message: str


def failures(warehouse: Warehouse, days: int | None) -> Iterator[Failure]:
    """Check the last `days` days of data, or with None the whole window."""
    limits, (period,) = warehouse.config.check, warehouse.rows(PERIOD)
    newest, since = period["newest_at"], None
    if newest and days:
        since = newest.replace(minute=0, second=0, microsecond=0) + ONE_HOUR * (1 - 24 * days)
    is_checked = f"hour between coalesce({literal(since)}, hour) and {literal(newest)}"
    is_recent = f"day >= local_day({literal(since)})" if since else "true"
    found = warehouse.all_rows(
        {
            "alerts": ALERTS.format(is_recent=is_recent),
            "workloads": WORKLOADS.format(is_checked=is_checked),
            "lost": f"select sum(lost_usd) as usd from hourly_losses where {is_checked}",
        }
    )
    yield from (Failure(**row) for row in found["alerts"])
    if period["is_empty"]:
        yield Failure(None, "no_data", say("check.no_data"))
    for row in found["workloads"]:
        if limits.min_hit_rate is not None and (words := _low_hit_rate(row, limits.min_hit_rate)):
            yield Failure(row["workload"], "min_hit_rate", words)
        if limits.max_lost_usd is not None and row["has_gaps"]:
            yield Failure(row["workload"], "max_lost_usd", say("check.unknown_loss"))
    lost_usd = found["lost"][0]["usd"] or 0
    if limits.max_lost_usd is not None and lost_usd > limits.max_lost_usd:
        words = say("check.lost", usd=usd_text(lost_usd), limit=usd_text(limits.max_lost_usd))
        yield Failure(None, "max_lost_usd", words)
    if limits.max_silence_hours is not None and not period["is_empty"]:
        if not newest:
            yield Failure(None, "max_silence_hours", say("check.unknown_age"))
        elif period["silent_hours"] > limits.max_silence_hours:
            hours = count_text(math.floor(period["silent_hours"]))
            yield Failure(None, "max_silence_hours", say("check.old", hours=hours, **period))


def _low_hit_rate(usage: dict[str, Any], least: float) -> str | None:
    read, known = usage["read_tokens"], usage["known_tokens"]
    if not known:
        return say("check.unknown_hit_rate")
    if read < least * known:
        # A figure just under its limit must not be rounded up to it.
        rate = f"{1000 * read // known / 10:.1f}%"
        return say("check.low_hit_rate", rate=rate, limit=f"{100 * least:g}%")
    if read < least * usage["all_tokens"]:
        return say("check.doubtful_hit_rate", number=count_text(usage["unknown_requests"]))
    return None
