"""From a file to its records, whatever holds them. What a record means is for `formats`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from .batch import HALF_WRITTEN, Batch, UnreadableError, batched
from .chunks import HEAD_BYTES, Content
from .lines import are_json_lines, is_one_record, range_chunks, text_batches
from .split_lines import is_container_log, rejoin
from .tables import find_header, table_items
from .wrappers import unwrap, why_unreadable

__all__ = [
    "HALF_WRITTEN",
    "Batch",
    "container_name",
    "is_splittable",
    "read_batches",
    "read_line_batches",
    "unwrap",
    "why_unreadable",
]

archive_signature = re.compile(
    rb"(?P<spreadsheet>\xd0\xcf\x11\xe0|PK\x03\x04.*?(?:xl/|opendocument\.spreadsheet))"
    rb"|PK\x03\x04|7z\xbc\xaf|Rar!|.{257}ustar[ \0]",
    re.DOTALL,
).match


def read_batches(stream: BinaryIO) -> Iterator[Batch]:
    """Yield a file's records. Its content decides how it is read, never its name."""
    content = Content(stream)
    count = last_line = 0
    try:
        for batch in content_batches(content):
            count += len(batch.records) + len(batch.damaged)
            content.check_records(max(count, batch.last_line))
            last_line = batch.last_line
            yield batch
    except UnreadableError as error:
        content.failure = content.failure or str(error)
    if content.failure:
        yield Batch((), (), [(last_line, content.failure)], last_line)


def content_batches(content: Content) -> Iterable[Batch]:
    # The usual case comes first, since a log may be thousands of one-record files.
    if content.head.startswith(b'{"') and not is_container_log(content.head):
        content.layers.append("JSON")
        if len(content.head) < HEAD_BYTES and is_one_record(content.head):
            return [Batch((1,), (content.head,), (), 1)]
        return text_batches(content.chunks)
    if content.head.startswith(b"PAR1"):
        from .parquet import parquet_items

        content.is_compressed = True
        content.layers.append("Parquet")
        return batched(parquet_items(content))
    if archive := archive_signature(content.head):
        if archive["spreadsheet"]:
            raise UnreadableError("the file is a spreadsheet: save it as CSV")
        raise UnreadableError("the file is an archive: unpack it, and give its folder")
    content.decode()
    if is_container_log(content.head):
        content.layers.append("container log")
        return rejoin(text_batches(content.chunks))
    if header := find_header(content.head):
        content.layers.append(f"table with {header.delimiter!r} between cells")
        return batched(table_items(content.chunks, header))
    content.layers.append("JSON" if content.head.lstrip().startswith((b"{", b"[")) else "text")
    return text_batches(content.chunks)


def container_name(stream: BinaryIO) -> str:
    """Say what holds a file's records, such as `JSON in gzip`."""
    content = Content(stream)
    with suppress(UnreadableError):
        content_batches(content)
    return " in ".join(reversed(content.layers)) or "archive"


def is_splittable(head: bytes) -> bool:
    """Tell from a file's first bytes whether it is JSON Lines that can be read in ranges."""
    lines = [line for line in head.splitlines(keepends=True)[:-1] if not line.isspace()]
    return bool(lines) and are_json_lines(lines) and not is_container_log(head)


def read_line_batches(stream: BinaryIO, start: int, stop: int | None) -> Iterator[Batch]:
    """Yield the lines that begin in a byte range, numbered from 1 within that range."""
    return text_batches(range_chunks(stream, start, stop))
