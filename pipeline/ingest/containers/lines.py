"""Text as blocks of whole lines. Ordinary JSON Lines pass through with no step per line."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from io import BufferedReader, BytesIO
from operator import itemgetter
from typing import BinaryIO

from .batch import BLOCK_BYTES, Batch, Lines, batched
from .scanner import LONG_LINE_BYTES, Scanner

first_byte = itemgetter(0)


def text_blocks(chunks: Iterator[bytes]) -> Iterator[Batch | Lines]:
    """Yield the records of UTF-8 text, leaving to the scanner only the blocks that need it."""
    # Only a line that may be half a record is left without its end.
    blocks = line_blocks(chunks, is_whole=lambda last: not last.startswith(b"{"))
    last: Batch | Lines = Batch((), (), (), 0)
    for block in blocks:
        if is_json_lines(block):
            yield (last := Lines(last.last_line + 1, block))
        else:
            scanner = Scanner(block, blocks, last.last_line + 1)
            yield from batched(scanner.items())
            yield (last := Batch((), (), (), scanner.line - 1))


def is_json_lines(block: bytes) -> bool:
    """Tell whether the first line and the last are whole records, so that none runs on."""
    first_end = block.find(b"\n", 0, LONG_LINE_BYTES)
    if first_end < 0:
        return len(block) < LONG_LINE_BYTES and block[:1] + block[-1:] == b"{}"
    return (
        block.startswith(b"{")
        and block.endswith((b"}\n", b"}\r\n"))
        and block.endswith((b"}", b"}\r"), 0, first_end)
        and block.startswith(b"{", block.rfind(b"\n", 0, -1) + 1)
    )


def as_batches(block: Batch | Lines) -> Iterator[Batch]:
    """Yield a block's records one by one."""
    if isinstance(block, Batch):
        yield block
        return
    # BytesIO finds line ends with memchr: over twice as fast as bytes.split.
    lines = BytesIO(block.text).readlines()
    block.count = len(lines)
    if bytes(map(first_byte, lines)).count(b"{") == len(lines):
        yield Batch(block.lines, lines, (), block.last_line)
    else:
        yield from batched(Scanner(block.text, iter(()), block.first_line).items())


def line_blocks(
    chunks: Iterator[bytes], is_whole: Callable[[bytes], bool] = lambda last: False
) -> Iterator[bytes]:
    """Yield blocks of whole lines. A very long line comes in parts, and the last may be unended."""
    rest = b""
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join((rest, memoryview(chunk)[:end])) if rest else chunk[:end]
            rest = chunk[end:]
        elif len(rest := rest + chunk) >= LONG_LINE_BYTES:
            yield rest
            rest = b""
    if rest:
        yield rest + b"\n" if is_whole(rest) else rest


def range_chunks(stream: BinaryIO, start: int, stop: int | None) -> Iterator[bytes]:
    """Yield the lines that begin in a range of bytes."""

    def rest_of_line() -> Iterator[bytes]:
        part = b""
        while not part.endswith(b"\n") and (part := file.readline(BLOCK_BYTES)):
            yield part

    end = sys.maxsize if stop is None else stop
    with BufferedReader(stream) as file:  # type: ignore[type-var]
        if start:
            file.seek(start - 1)
            deque(rest_of_line(), maxlen=0)
        if file.tell() < end:
            while chunk := file.read(min(BLOCK_BYTES, end - 1 - file.tell())):
                yield chunk
            yield from rest_of_line()
