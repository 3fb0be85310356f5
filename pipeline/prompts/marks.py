"""Where a request asks for cache entries, and which block ends a look-back counts."""

from collections.abc import Sequence
from itertools import compress, count
from operator import eq

from .blocks import DEFAULT_TTL, SYSTEM_ROLES, TOOLS, Block, marker_ttl
from .body import Body, Family, member

RUN_KINDS = ("tool_use", "tool_result")
UNCACHEABLE_KINDS = ("thinking", "empty")
RETENTION_SECONDS = {"in_memory": 300, "in-memory": 300, "24h": 86400}


def find_marks(body: Body, family: Family, blocks: Sequence[Block]) -> dict[int, int]:
    """Return the TTL of every mark by block index, in order, with those that the API adds."""
    if family == "automatic":
        return {}
    marks = {index: block.ttl for index, block in enumerate(blocks) if block.ttl is not None}
    backwards = range(len(blocks) - 1, -1, -1)
    if family == "implicit":
        default = marker_ttl(body.prompt_cache_options) or 1800
        if member(body.prompt_cache_options, "mode") != "explicit":
            ends = (i for i in backwards if blocks[i].role in ("user", "tool", *SYSTEM_ROLES))
            marks.setdefault(next(ends, -1), DEFAULT_TTL)
    else:
        default = 300
        if body.cache_control is not None:
            ends = (i for i in backwards if blocks[i].kind not in UNCACHEABLE_KINDS)
            marks.setdefault(next(ends, -1), marker_ttl(body.cache_control))
    return {index: marks[index] or default for index in sorted(marks) if index >= 0}


def requested_ttl(body: Body, family: Family, marks: dict[int, int]) -> int | None:
    """Return the TTL of the last mark, else the one that the request's options ask for."""
    if marks:
        return next(reversed(marks.values()))
    if family == "automatic":
        return RETENTION_SECONDS.get(str(body.prompt_cache_retention))
    return marker_ttl(body.prompt_cache_options) or None


def uncounted(
    blocks: Sequence[Block], marks: dict[int, int], family: Family, provider: str | None
) -> list[int]:
    """Return the blocks that a look-back skips, where a run of calls or results counts as one."""
    if provider != "anthropic" and family != "implicit":
        return []
    kinds = [block.kind for block in blocks]
    return [
        index
        for index in compress(count(), map(eq, kinds, kinds[1:]))
        if kinds[index] in RUN_KINDS and blocks[index].role != TOOLS and index not in marks
    ]
