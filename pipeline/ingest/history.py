"""The lines before a piece of a split file, for formats whose records depend on earlier ones."""

import mmap
from collections.abc import Iterator

from .containers import Batch, read_line_batches
from .log import Piece

# A file's first lines come with any later ones: they say what the file is about.
HEAD_BYTES = 1 << 16


def earlier_batches(piece: Piece, anchor: bytes, count: int) -> Iterator[Batch]:
    """Yield the lines since the nth one before the piece that holds the anchor.

    They are numbered up to 0, since the piece's own first line is 1.
    """
    with open(piece.source, "rb") as stream:
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            since = earlier_line(content, piece.start, anchor, count)
        for start, stop in (0, min(HEAD_BYTES, since)), (since, piece.start):
            last = max(
                (each.last_line for each in read_line_batches(stream, start, stop)), default=0
            )
            for batch in read_line_batches(stream, start, stop):
                batch.lines = [line - last for line in batch.lines]
                yield batch


def earlier_line(content: mmap.mmap, position: int, anchor: bytes, count: int) -> int:
    """Return where the nth line with the anchor begins, counting back from a position."""
    # The line that runs over the position is an earlier one too.
    end = content.find(b"\n", position - 1)
    for _ in range(count):
        found = content.rfind(anchor, 0, end)
        if found < 0:
            break
        position = end = content.rfind(b"\n", 0, found) + 1
    return position
