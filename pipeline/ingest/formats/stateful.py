"""What a format is whose records depend on one another, and what it hands over to be counted."""

from collections import Counter
from functools import partial
from typing import Any, ClassVar

from msgspec import Struct, field


class Unreadable(Exception):
    """The record is rejected. The message is the reason, and never quotes the record."""


class Unrecognised(Exception):
    """The record is not of this format. A message is the reason if no other format knows it."""


class Skipped(Exception):
    """The record is sound and holds no billed call. The message says what it is."""


class Call(Struct, omit_defaults=True, gc=False):
    """One call as it was logged. Counting, checks and names are left to `ingest.columns`."""

    # A usage object under any provider's names or our columns': raw JSON, a dict or a struct.
    usage: Any
    line: int = 0
    # In any spelling. The end stands in for a missing start, and with a start gives the latency.
    started_at: str | float | None = None
    ended_at: str | float | None = None
    request_id: str | None = None
    # The model that the response names, and the one that the request named.
    model: str | None = None
    asked_model: str | None = None
    # The provider that the log states, and the one to assume if nothing else tells.
    provider: str | None = None
    default_provider: str | None = None
    url: str | None = None
    # Whether the input count holds the cache, where its name does not say. Arithmetic overrules it.
    holds_cache: bool | None = None
    # Whether a cache count that is left out is known to be zero.
    omits_zeros: bool | None = None
    # Who wrote the counts, such as a tracer. Its other records then check the two lines above.
    producer: str | None = None
    stop_reason: str | None = None
    # Columns of the schema, kept as they are.
    format: str | None = None
    layer: str | None = None
    workload: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    account: str | None = None
    deployment: str | None = None
    region: str | None = None
    tier: str | None = None
    user: str | None = None
    team: str | None = None
    gateway: str | None = None
    upstream: str | None = None
    prefix_id: str | None = None
    latency_ms: float | None = None
    ttft_ms: float | None = None
    ttft_seconds: float | None = None
    logged_usd: float | None = None
    miss_reason: str | None = None
    missed_tokens: int | None = None
    preceded_by: str | None = None
    is_after_compaction: bool | None = None
    is_replay: bool | None = None
    client_version: str | None = None
    flag: str | None = None
    doubtful_tokens: int | None = None
    # The request, to be hashed. A logger that rebuilds it may have dropped its cache markers.
    body: bytes | None = None
    markers_known: bool = True
    # The record that the call stands in, for a mapping to find labels in.
    record: bytes | None = None


class Log(Struct):
    """The account of one piece: each record ends as a call, a copy, a skip or a reject."""

    source: str
    # The record in hand. `record` is empty while a format reads a whole block.
    line: int = 0
    record: bytes = b""
    records: int = 0
    merged: int = 0
    # Counter's own constructor is slow enough to show in a log of one-record files.
    skipped: Counter[str] = field(default_factory=partial(Counter.__new__, Counter))
    calls: list[Call] = []
    # Records for the flat formats, and rejects, each with its line.
    passed_on: list[tuple[int, bytes]] = []
    rejects: list[tuple[int, str]] = []
    # Span, parent and request id, from which the store finds roll-ups.
    spans: list[tuple[int, int | None, str | None]] = []

    def skip(self, reason: str, count: int = 1) -> None:
        self.skipped[reason] += count

    def reject(self, reason: str, line: int | None = None) -> None:
        self.rejects.append((line or self.line, reason))

    def pass_on(self, record: bytes, line: int | None = None) -> None:
        """Give the flat formats a record, such as a wrapper around an assembled stream."""
        self.passed_on.append((line or self.line, record))


class Reader:
    """Turns the records of one format into calls. One instance reads one piece of one file."""

    # False if the format can be read in pieces that know nothing of one another.
    needs_whole_file: ClassVar[bool] = True

    def __init__(self, log: Log) -> None:
        self.log = log

    @staticmethod
    def claims(head: bytes) -> bool:
        """Tell from a piece's first bytes whether to ask this format before the flat ones."""
        return False

    def read_block(self, block: bytes, first_line: int) -> int | None:
        """Take whole lines at once and return how many, or None to get them one by one."""
        return None

    def read(self, record: bytes) -> None:
        """Take a record, or raise Skipped, Unreadable, Unrecognised or msgspec's DecodeError."""
        raise NotImplementedError

    def finish(self) -> None:
        """Add the calls that were held back."""
