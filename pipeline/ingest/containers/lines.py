"""Text as lines. Ordinary JSON Lines pass through here with no Python step per line."""

from collections.abc import Iterator
from io import SEEK_CUR, BytesIO
from operator import itemgetter
from typing import BinaryIO

from .batch import BLOCK_BYTES, Batch, batched
from .scanner import LONG_LINE_BYTES, Scanner
from .syntax import NOT_JSON, decode_raw

first_byte = itemgetter(0)


def text_batches(chunks: Iterator[bytes]) -> Iterator[Batch]:
    """Yield the records of UTF-8 text, leaving to the scanner only the blocks that need it."""
    blocks = line_blocks(chunks)
    last_line = 0
    for lines in blocks:
        if are_json_lines(lines):
            numbers = range(last_line + 1, last_line + len(lines) + 1)
            last_line += len(lines)
            yield Batch(numbers, lines, (), last_line)
        else:
            scanner = Scanner(b"".join(lines), map(b"".join, blocks), last_line + 1)
            yield from batched(scanner.items())
            last_line = scanner.line - 1
            yield Batch((), (), (), last_line)


def are_json_lines(lines: list[bytes]) -> bool:
    """Tell whether no record in these lines goes on to a further line."""
    return (
        lines[-1].endswith((b"}\n", b"}\r\n"))
        and len(lines[0]) < LONG_LINE_BYTES
        and bytes(map(first_byte, lines)).count(b"{") == len(lines)
    )


def is_one_record(text: bytes) -> bool:
    line = text.removesuffix(b"\n")
    return line.endswith(b"}") and b"\n" not in line and not is_half_written(line)


def line_blocks(chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Yield lists of whole lines.

    Only a very long line, which comes in parts, and a half-written last one lack a line end.
    """
    unfinished: list[bytes] = []
    size = 0
    for chunk in chunks:
        # BytesIO finds line ends with memchr: over twice as fast as bytes.split.
        lines = BytesIO(chunk).readlines()
        tail = b"" if chunk.endswith(b"\n") else lines.pop()
        if lines:
            lines[0] = b"".join([*unfinished, lines[0]])
            unfinished, size = [], 0
            yield lines
        elif size >= LONG_LINE_BYTES:
            yield [b"".join(unfinished)]
            unfinished, size = [], 0
        unfinished.append(tail)
        size += len(tail)
    if size:
        last = b"".join(unfinished)
        yield [last if is_half_written(last) else last + b"\n"]


def is_half_written(line: bytes) -> bool:
    try:
        decode_raw(line)
    except NOT_JSON as error:
        return line.startswith(b"{") and "truncated" in str(error)
    return False


def range_chunks(stream: BinaryIO, start: int, stop: int | None) -> Iterator[bytes]:
    """Yield the bytes of the lines that begin at or after `start` and before `stop`."""
    stream.seek(max(start - 1, 0))
    position = start - 1 + sum(map(len, rest_of_line(stream))) if start else 0
    chunk = b"\n"
    while stop is None or position < stop:
        chunk = stream.read(BLOCK_BYTES if stop is None else min(BLOCK_BYTES, stop - position))
        if not chunk:
            return
        position += len(chunk)
        yield chunk
    if not chunk.endswith(b"\n"):
        yield from rest_of_line(stream)


def rest_of_line(stream: BinaryIO) -> Iterator[bytes]:
    # Not `readline`, which reads an unbuffered file a byte at a time.
    while part := stream.read(BLOCK_BYTES):
        if end := part.find(b"\n") + 1:
            stream.seek(end - len(part), SEEK_CUR)
            yield part[:end]
            return
        yield part
