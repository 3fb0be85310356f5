"""A slow, plain prompt cache that serves calls one at a time, by the providers' published rules."""

from dataclasses import dataclass
from itertools import accumulate

from tests.simulation.calls import TRAILER_TOKENS, Mark, Served, dice

LOOKBACK_POSITIONS = 20
AUTOMATIC_STEP_TOKENS = 128


@dataclass
class Entry:
    ready_at: float  # When the writer's response began.
    used_at: float  # The start of the last request that wrote or read it.
    ttl: float

    def is_alive(self, now):
        return now - self.used_at <= self.ttl


def simulate(calls, is_instant=False):
    """Serve calls from an empty cache, in order of their start.

    With `is_instant`, a write can be read at once: what that gains is what concurrency cost.
    """
    entries = {}
    return [serve(call, entries, is_instant) for call in sorted(calls, key=lambda call: call.at)]


def bill(calls):
    """Return what the input of these calls costs, in dollars."""
    return sum(served.input_usd for served in simulate(calls))


def serve(call, entries, is_instant):
    keys = prefix_keys(call)
    sizes = [0, *accumulate(block.tokens for block in call.blocks)]
    marks = [mark for mark in breakpoints(call) if sizes[mark.blocks] >= call.model.min_tokens]
    if call.is_evicted or is_unlucky(call):
        for key in keys:
            entries.pop(key, None)

    def is_readable(blocks):
        entry = entries.get(keys[blocks])
        return entry is not None and entry.is_alive(call.at) and entry.ready_at <= call.at

    hits = (next(filter(is_readable, look_back(call, mark.blocks)), 0) for mark in marks)
    hit = max(hits, default=0)
    served = count_tokens(call, sizes, marks, hit)

    if hit:
        entries[keys[hit]].used_at = call.at
    ready_at = call.at if is_instant else call.at + served.ttft
    for mark in marks:
        entry = entries.get(keys[mark.blocks])
        if entry is not None and entry.is_alive(call.at):
            entry.used_at = call.at
            if call.model.lifetimes:
                entry.ttl = mark.ttl
            entry.ready_at = min(entry.ready_at, ready_at)
        else:
            entries[keys[mark.blocks]] = Entry(ready_at, call.at, mark.ttl)
    return served


def is_unlucky(call):
    return call.model.hit_chance < 1 and dice(call, "hit").random() > call.model.hit_chance


def prefix_keys(call):
    """Return the identity of the first 0, 1, 2, ... blocks, within the cache that serves them."""
    keys = [hash((call.model.provider, call.model.name, call.deployment))]
    for block in call.blocks:
        keys.append(hash((keys[-1], block, None if block.is_head else call.tool_choice)))
    return keys


def breakpoints(call):
    """Return where a call leaves entries, shortest prefix first."""
    ttl = call.marks[-1].ttl if call.marks else call.model.default_ttl
    if call.model.lifetimes:
        ttl = dice(call, "lifetime").uniform(*call.model.lifetimes)
    end = len(call.blocks)
    if call.model.mechanism == "automatic":
        return [Mark(blocks, ttl) for blocks in range(1, end + 1)]
    if call.model.mechanism == "implicit":
        return [*(mark for mark in call.marks if mark.blocks < end), Mark(end, ttl)]
    return () if call.are_marks_dropped else call.marks


def look_back(call, blocks):
    """Yield the prefixes, in blocks and longest first, in which a breakpoint looks for an entry."""
    if call.model.mechanism == "automatic":
        yield blocks
        return
    # Claude's 20 positions include the breakpoint; OpenAI's 20 message ends come before it.
    positions = LOOKBACK_POSITIONS + (call.model.mechanism == "implicit")
    while blocks and positions:
        yield blocks
        kind = call.blocks[blocks - 1].kind
        blocks -= 1
        if call.model.provider == "anthropic" and kind in ("tool_use", "tool_result"):
            while blocks and call.blocks[blocks - 1].kind == kind:
                blocks -= 1
        positions -= 1


def count_tokens(call, sizes, marks, hit):
    """Bill the hit as read, each later part as written at its mark's TTL, the rest as plain."""
    read, writes = sizes[hit], {}
    if call.model.mechanism == "automatic":
        read -= read % AUTOMATIC_STEP_TOKENS
    else:
        cached = hit
        for mark in marks:
            if mark.blocks > cached:
                writes[mark.ttl] = writes.get(mark.ttl, 0) + sizes[mark.blocks] - sizes[cached]
                cached = mark.blocks
    return Served(call, read, writes, sizes[-1] + TRAILER_TOKENS - read - sum(writes.values()))
