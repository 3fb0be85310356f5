"""What every container yields, and the limits that every container keeps."""

from collections.abc import Iterator, Sequence

import msgspec

MIB = 1 << 20
BLOCK_BYTES = MIB
MAX_RECORD_BYTES = 128 * MIB
MAX_DEPTH = 200

TOO_LARGE = f"record is larger than the limit of {MAX_RECORD_BYTES // MIB} MiB"
TOO_DEEP = f"record is nested deeper than the limit of {MAX_DEPTH} levels"
# No fault, since the file may still be growing.
HALF_WRITTEN = "a last line that is half written"


class Batch(msgspec.Struct, gc=False):
    """Consecutive records as JSON bytes, not yet validated, each with the line it starts on."""

    lines: Sequence[int]
    records: Sequence[bytes]
    # The line and the reason, for what could not be handed on as a record.
    damaged: Sequence[tuple[int, str]]
    # How many lines have been read so far, blank ones included.
    last_line: int


# A line number, with the record that starts there or the reason why there is none.
Item = tuple[int, bytes | str]


def batched(items: Iterator[Item]) -> Iterator[Batch]:
    """Gather items into batches of about a block."""
    lines: list[int] = []
    records: list[bytes] = []
    damaged: list[tuple[int, str]] = []
    size = line = 0
    for line, item in items:
        if isinstance(item, str):
            damaged.append((line, item))
        else:
            lines.append(line)
            records.append(item)
        size += len(item) + 64  # with what Python spends on holding it
        if size >= BLOCK_BYTES:
            yield Batch(lines, records, damaged, line)
            lines, records, damaged, size = [], [], [], 0
    if size:
        yield Batch(lines, records, damaged, line)


class UnreadableError(Exception):
    """The rest of a file cannot be read. The message is the reason for the reject."""
