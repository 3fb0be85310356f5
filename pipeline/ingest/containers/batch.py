"""What every container yields, and the limits that every container keeps."""

from collections.abc import Sequence
from typing import NamedTuple

MIB = 1 << 20
BLOCK_BYTES = MIB
MAX_RECORD_BYTES = 128 * MIB
MAX_DEPTH = 200

TOO_LARGE = f"record is larger than the limit of {MAX_RECORD_BYTES // MIB} MiB"
TOO_DEEP = f"record is nested deeper than the limit of {MAX_DEPTH} levels"


class Batch(NamedTuple):
    """Consecutive records as JSON bytes, not yet validated, each with the line it starts on."""

    lines: Sequence[int]
    records: Sequence[bytes]
    # The line and the reason, for what could not be handed on as a record.
    damaged: Sequence[tuple[int, str]]
    # How many lines have been read so far, blank ones included.
    last_line: int


class UnreadableError(Exception):
    """The rest of a file cannot be read. The message is the reason for the reject."""
