"""Weeks of synthetic traffic, as counts only, in the shapes that set off naive alerts.

The block-by-block simulator is too slow for thousands of workload-days. Here a prompt is a head
and a history, and each is read if it was sent in the last five minutes.
"""

import math
from datetime import UTC, datetime
from random import Random
from typing import NamedTuple

import msgspec

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.jobs.ingest import ingest
from cachetally.store import Store

HOUR, DAY, TTL = 3600, 86400, 300
MONDAY = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


class Call(NamedTuple):
    at: float
    read: int
    written: int
    uncached: int = 100
    model: str = "claude-sonnet-5"
    is_1h: bool = False
    fields: dict | None = None


def flat(hour, weekday):
    return 1


def waking(hour, weekday):
    """Nights at a twentieth of noon, and weekends at a fifth of weekdays."""
    return (1 - 0.9 * math.cos((hour - 1) / 12 * math.pi)) * (0.2 if weekday >= 5 else 1)


def office(hour, weekday):
    return 24 / 9 if 8 <= hour < 17 and weekday < 5 else 0


def slow_weekends(hour, weekday):
    return 0.1 if weekday >= 5 else 1


def arrivals(random, per_day, rhythm, days):
    """Yield Poisson arrivals in `days`, which count from a Monday. Days differ in how busy."""
    for day in days:
        busyness = random.lognormvariate(0, 0.15)
        for hour in range(24):
            rate, at = per_day / DAY * busyness * rhythm(hour, day % 7), 0
            while rate and (at := at + random.expovariate(rate)) < HOUR:
                yield MONDAY + day * DAY + hour * HOUR + at


def tenants(random, per_day, rhythm, days, number=30, long_from=math.inf):
    """Each tenant has a prefix, and a few send most requests. From `long_from` it lasts 1 hour."""
    sizes = [int(1500 + random.lognormvariate(8.3, 0.7)) for _ in range(number)]
    weights = [1 / rank for rank in range(1, number + 1)]
    times = list(arrivals(random, per_day, rhythm, days))
    last_sent, ttls = [0] * number, [TTL] * number
    for at, tenant in zip(times, random.choices(range(number), weights, k=len(times)), strict=True):
        read = sizes[tenant] if at - last_sent[tenant] <= ttls[tenant] else 0
        last_sent[tenant] = at
        if not read:
            ttls[tenant] = HOUR if at >= long_from else TTL
        yield Call(at, read, sizes[tenant] - read, is_1h=at >= long_from)


def one_prefix(random, per_day, rhythm, days):
    return tenants(random, per_day, rhythm, days, number=1)


def coins(random, per_day, rhythm, days):
    """Seven requests in ten hit, whatever the time."""
    for at in arrivals(random, per_day, rhythm, days):
        yield Call(at, 6000, 0) if random.random() < 0.7 else Call(at, 0, 6000)


def sessions(random, per_day, rhythm, days, usual_turns=5, broken_share=0):
    """Conversations of very unequal length, with breaks. A broken one reads only the head."""
    turns = []
    for at in arrivals(random, per_day / usual_turns / 1.4, rhythm, days):
        is_broken, history, pause = random.random() < broken_share, 0, math.inf
        for _ in range(math.ceil(usual_turns * random.lognormvariate(0, 0.8))):
            kept = 0 if is_broken or pause > TTL else history
            history = min(history + random.randint(200, 2000), 150_000)
            turns.append((at, history, kept))
            pause = random.uniform(300, 2400) if random.random() < 0.06 else random.uniform(5, 90)
            at += pause
    last_sent = 0
    for at, history, kept in sorted(turns):
        read = 5000 + kept if at - last_sent <= TTL else 0
        last_sent = at
        if at < MONDAY + days.stop * DAY:
            yield Call(at, read, 5000 + history - read)


def agents(random, per_day, rhythm, days):
    return sessions(random, per_day, rhythm, days, usual_turns=30)


def uneven_sessions(random, per_day, rhythm, days):
    return sessions(random, per_day, rhythm, days, usual_turns=8, broken_share=0.1)


def nightly_batch(random, per_day, rhythm, days):
    """Conversations, and at 02:00 a job with documents that never repeat."""
    yield from sessions(random, per_day * 0.8, rhythm, days)
    for at in arrivals(random, per_day * 0.2, lambda hour, _: 24 * (hour == 2), days):
        yield Call(at, 2000, 0, uncached=9000)


SHAPES = (coins, one_prefix, tenants, sessions, agents, uneven_sessions, nightly_batch)
RHYTHMS = (flat, waking, office, slow_weekends)


def traffic(shape, per_day, rhythm, days, seed=0):
    random = Random(f"{shape.__name__} {per_day} {rhythm.__name__} {seed}")
    return list(shape(random, per_day, rhythm, days))


def regular(days, pause=240, read=9000, written=0, uncached=1000, **fields):
    times = range(int(MONDAY), int(MONDAY) + days * DAY, pause)
    return [Call(at, read, written, uncached, **fields) for at in times]


def after(start, calls, stop=math.inf, **changes):
    return [call._replace(**changes) if start <= call.at < stop else call for call in calls]


def utc(seconds):
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def broken(calls, start, stop=math.inf, share=1):
    """From `start` to `stop`, that share of the calls write what they would have read."""
    random = Random(start)
    return [
        call._replace(read=0, written=call.read + call.written)
        if start <= call.at < stop and random.random() < share
        else call
        for call in calls
    ]


def record(workload, number, call):
    """Return a flat record. A call whose `read` is None is logged without cache fields."""
    usage = {"input_tokens": call.uncached, "output_tokens": 50}
    if call.read is not None:
        usage |= {"cache_read_input_tokens": call.read, "cache_creation_input_tokens": call.written}
    if call.is_1h:
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": call.written}
    return (call.fields or {}) | {
        "request_id": f"{workload} {number}",
        "timestamp": round(call.at, 3),
        "workload": workload,
        "model": call.model,
        "usage": usage,
    }


def store_of(folder, workloads):
    """Log each workload's calls, ingest them and return the store."""
    folder.mkdir(exist_ok=True)
    with (folder / "log.jsonl").open("wb") as log:
        for workload, calls in workloads:
            records = [record(workload, number, call) for number, call in enumerate(calls)]
            log.write(msgspec.json.Encoder().encode_lines(records))
    store = Store(str(folder / "store"), Config())
    ingest([str(folder / "log.jsonl")], store, Config())
    return store


def false_alarms(store):
    """Return what would alert on steady traffic, leaving out workloads that really lose money.

    This asks the parts of the `alerts` view, which spares deriving the cause of every miss.
    """
    warehouse = Warehouse(store, Config())
    return warehouse.rows("""
        select workload, 'hit_rate_drop' as kind, unnest(days) as day
        from drop_episodes(watched_hours)
        union all
        select workload, kind, day from silence_alerts(watched_hours)
        union all
        select workload, kind, day from loss_alerts(watched_hours)
        where workload in (
            select workload from watched_hours group by all having sum(saved_usd) > 0
        )
        order by all
    """)
