"""Text as blocks of whole lines. Ordinary JSON Lines pass through with no step per line."""

from collections.abc import Callable, Iterator
from io import SEEK_END, BytesIO
from operator import itemgetter
from typing import BinaryIO

from .batch import BLOCK_BYTES, Batch, Lines, batched
from .scanner import LONG_LINE_BYTES, Scanner

PROBE_BYTES = 1 << 13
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


def range_chunks(stream: BinaryIO, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    """Yield the lines that begin in a range. Chunks end with a line, so that none is copied."""
    size = stream.seek(0, SEEK_END)
    position = line_start(stream, start, size)
    end = size if stop is None else line_start(stream, stop, size)
    while position < end:
        cut = line_start(stream, position + BLOCK_BYTES, min(end, position + 2 * BLOCK_BYTES))
        stream.seek(position)
        if not (chunk := stream.read(cut - position)):
            return
        position += len(chunk)
        yield chunk


def line_start(stream: BinaryIO, position: int, limit: int) -> int:
    """Return where the first line at or after a position begins, or else the limit."""
    if not 0 < position < limit:
        return min(position, limit)
    # Not `readline`, which reads an unbuffered file a byte at a time.
    position = stream.seek(position - 1)
    while position < limit and (part := stream.read(PROBE_BYTES)):
        if end := part.find(b"\n") + 1:
            return min(position + end, limit)
        position += len(part)
    return limit
