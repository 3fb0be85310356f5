"""Where a request asks for cache entries, and for how long."""

from collections.abc import Callable

from .blocks import DEFAULT_TTL, SYSTEM_ROLES, Block, marker_ttl
from .body import Body, Family, member
from .trail import Trail

RETENTION_SECONDS = {"in_memory": 300, "in-memory": 300, "24h": 86400}


def find_marks(body: Body, family: Family, trail: Trail) -> dict[int, int]:
    """Return the TTL of every mark by position, in order, with those that the API adds."""
    if family == "automatic":
        return {}
    marks, default = trail.marks, 300
    if family == "implicit":
        default = marker_ttl(body.prompt_cache_options) or 1800
        if member(body.prompt_cache_options, "mode") != "explicit":
            marks = with_last_marked(trail, is_input, DEFAULT_TTL)
    elif body.cache_control is not None:
        marks = with_last_marked(trail, is_cacheable, marker_ttl(body.cache_control))
    return {index: ttl or default for index, ttl in marks.items()}


def with_last_marked(trail: Trail, fits: Callable[[Block], bool], ttl: int) -> dict[int, int]:
    for index in reversed(range(len(trail.blocks))):
        if fits(trail.blocks[index]):
            return dict(sorted(({index: ttl} | trail.marks).items()))
    return trail.marks


def is_input(block: Block) -> bool:
    return block.role in ("user", "tool", *SYSTEM_ROLES)


def is_cacheable(block: Block) -> bool:
    return block.kind not in ("thinking", "empty")


def requested_ttl(body: Body, family: Family, marks: dict[int, int]) -> int | None:
    """Return the TTL of the last mark, else the one that the request's options ask for."""
    if marks:
        return next(reversed(marks.values()))
    if family == "automatic":
        return RETENTION_SECONDS.get(str(body.prompt_cache_retention))
    return marker_ttl(body.prompt_cache_options) or None
