"""Sources that are no files: a database or a provider's API, read as a stream from a cursor on."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO

from ..config import Config
from ..errors import CachetallyError

SCHEME = re.compile(r"(postgres|postgresql|anthropic|openai)(?:\+\w+)?://", re.IGNORECASE)
BUFFER_BYTES = 1 << 20


class Feed(ABC):
    """`source` names it and holds no secret. `cursor` is set once a stream has been read whole."""

    source: str
    cursor: str = ""

    @abstractmethod
    def chunks(self, cursor: str | None) -> Iterator[bytes]:
        """Yield what has come since the cursor, and a little before. A failure is an OSError."""

    def open(self, cursor: str | None) -> BinaryIO:
        return io.BufferedReader(_Stream(self.chunks(cursor)), BUFFER_BYTES)


def is_feed(address: str) -> bool:
    return bool(SCHEME.match(address))


def feed_at(address: str, config: Config) -> Feed:
    scheme, _, rest = address.partition("://")
    if not scheme.lower().startswith("postgres"):
        from .admin_api import AdminFeed

        return AdminFeed(scheme.lower(), rest, config.bills)
    try:
        from .spend_logs import SpendLogFeed
    except ImportError as error:
        raise CachetallyError(
            "Reading PostgreSQL needs its driver: pip install 'cachetally[postgres]'"
        ) from error
    return SpendLogFeed(rest, config.mapping)


def since_option(text: str | None) -> datetime | None:
    """Return the time that an address gives as ?since=, as naive UTC."""
    try:
        at = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise CachetallyError("Write the address's first day like ?since=2026-12-01.") from None
    return at and at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC).replace(tzinfo=None)


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = filter(None, chunks)
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self.rest or memoryview(next(self.chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self.rest = rest[:size], rest[size:]
        return size
