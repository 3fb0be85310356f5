"""Token counts, from either convention to prompt = uncached + read + written."""

from typing import Annotated

import msgspec

from ..schema import Request
from .faults import Unreadable

# Far above any context window, and low enough that no sum overflows.
MAX_TOKENS = 10**9
NO_INPUT_COUNT = "the usage has no input count"

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_TOKENS)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


def exclusive(uncached: int, read: int | None, write: int | None, output: int | None) -> Request:
    """Start a row from an input count that leaves out cache reads and writes."""
    prompt = uncached + (read or 0) + (write or 0)
    # By position, since matching keywords against so many fields is a cost on every record.
    return Request(None, None, None, None, prompt, uncached, read, write, output)


def inclusive(prompt: int, read: int | None, write: int | None, output: int | None) -> Request:
    """Start a row from an input count that contains cache reads and writes."""
    unread = prompt - (read or 0)
    if unread < 0:
        raise Unreadable(f"cache reads ({read}) exceed the input count that holds them ({prompt})")
    if write is None or write <= unread:
        return exclusive(unread - (write or 0), read, write, output)
    row = exclusive(0, read, unread, output)
    flag(row, "reads and writes exceed the input count: writes cut to fit")
    return row


def split_writes(
    row: Request,
    *,
    ttl_5m: int | None = None,
    ttl_1h: int | None = None,
    ttl_30m: int | None = None,
    ttl_12h: int | None = None,
) -> None:
    """State the TTLs of a row's writes. The parts may fall short of the total, never exceed it."""
    stated = (ttl_5m or 0) + (ttl_1h or 0) + (ttl_30m or 0) + (ttl_12h or 0)
    total = row.cache_write_tokens or 0
    if stated > total:
        flag(row, "the writes by TTL exceed all writes: scaled to fit")
        ttl_5m, ttl_1h, ttl_30m, ttl_12h = (
            part and part * total // stated for part in (ttl_5m, ttl_1h, ttl_30m, ttl_12h)
        )
    row.write_5m_tokens = ttl_5m
    row.write_1h_tokens = ttl_1h
    row.write_30m_tokens = ttl_30m
    row.write_12h_tokens = ttl_12h


def first_known(*counts: int | None) -> int | None:
    """Return the first count that was logged, among several names for the same one."""
    for count in counts:
        if count is not None:
            return count
    return None


def flag(row: Request, doubt: str) -> None:
    """Note what was doubtful in a record, and how it was read."""
    row.flag = f"{row.flag}; {doubt}" if row.flag else doubt
