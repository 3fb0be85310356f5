"""From a file to its records, whatever holds them. What a record means is for `formats`."""

from collections.abc import Iterator
from typing import BinaryIO

from .batch import Batch, UnreadableError
from .chunks import Content
from .lines import are_json_lines, range_chunks, text_batches
from .wrappers import unwrap

__all__ = ["Batch", "is_splittable", "read_batches", "read_line_batches", "unwrap"]


def read_batches(stream: BinaryIO, name: str = "") -> Iterator[Batch]:
    """Yield a file's records. Content decides how it is read, never the name."""
    content = Content(stream)
    content.decode()
    count = last_line = 0
    try:
        for batch in text_batches(content.chunks):
            count += len(batch.records) + len(batch.damaged)
            content.check_records(max(count, batch.last_line))
            last_line = batch.last_line
            yield batch
    except UnreadableError as error:
        content.failure = content.failure or str(error)
    if content.failure:
        yield Batch((), (), [(last_line, content.failure)], last_line)


def is_splittable(head: bytes) -> bool:
    """Tell from a file's first bytes whether it is JSON Lines that can be read in ranges."""
    lines = head[: head.rfind(b"\n") + 1].splitlines(keepends=True)
    return bool(lines) and are_json_lines(lines)


def read_line_batches(stream: BinaryIO, start: int, stop: int | None) -> Iterator[Batch]:
    """Yield the lines that begin in a byte range, numbered from 1 within that range."""
    return text_batches(range_chunks(stream, start, stop))
