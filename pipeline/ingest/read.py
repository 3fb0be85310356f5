"""Files to rows: the work that one worker does."""

import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO

from ..config import Config
from ..locations import is_remote, open_source
from .containers import Batch, is_splittable, read_batches, read_line_batches
from .formats import companion_file
from .log import Log, Outcome, Piece, Sink
from .recognition import Recogniser

if TYPE_CHECKING:
    from .tables import Keep

__all__ = ["Outcome", "Piece", "read_pieces", "scan", "split"]

HEAD_BYTES = 1 << 20
KEPT_HEAP_BYTES = 16 << 20
FETCH_THREADS = 16
AHEAD_FILES = 64
AHEAD_BYTES = 1 << 18

Opener = Callable[[], BinaryIO]


def split(source: str, size: int, piece_bytes: int) -> list[Piece]:
    """Cut a local file into equal pieces if it is plain JSON Lines. Any other stays whole."""
    with open(source, "rb") as stream:
        if size <= piece_bytes or not is_splittable(stream.read(HEAD_BYTES)):
            return [Piece(source)]
    count = -(-size // piece_bytes)
    starts = [size * index // count for index in range(count)]
    return [Piece(source, *ends) for ends in zip(starts, [*starts[1:], None], strict=True)]


def read_pieces(
    pieces: Sequence[Piece], config: Config, keep_requests: "Keep", keep_rejects: "Keep"
) -> list[Outcome]:
    """Read one large piece or many small files, and hand on their rows as Arrow tables.

    Lines count from each piece's start. Columns that are null throughout a table are left out.
    """
    from .tables import Tables

    # Having freed a block this large, glibc stops handing each read's buffer back to the system.
    bytes(KEPT_HEAP_BYTES)
    tables = Tables(keep_requests, keep_rejects)
    outcomes = []
    expected = None
    with paused_collector():
        for log, batches in read_ahead(map(Log, pieces), openers(pieces, config)):
            recogniser = Recogniser(log, config)
            if expected:
                recogniser.expect(expected)
            outcomes.append(read_piece(recogniser, batches, tables))
            expected = recogniser.expected
        tables.flush()
    return outcomes


def scan(source: str, config: Config, sink: Sink) -> Outcome:
    """Read one file, and call the sink with its rows and rejects as they come."""
    log = Log(Piece(source))
    batches = piece_batches(log, partial(open_source, source, config))
    return read_piece(Recogniser(log, config), batches, sink)


def read_piece(recogniser: Recogniser, batches: Iterable[Batch], sink: Sink) -> Outcome:
    log = recogniser.log
    outcome = log.outcome
    for batch in batches:
        log.flush(sink)
        recogniser.take_batch(batch)
        outcome.lines = batch.last_line
    log.flush(sink, is_final=True)
    recogniser.conclude()
    return outcome


def piece_batches(log: Log, opener: Opener) -> Iterator[Batch]:
    """Yield a piece's records. Only a failure to read is caught: one to write must end the run."""
    outcome = log.outcome
    start, stop = outcome.piece.start, outcome.piece.stop
    if kind := companion_file(log.source):
        outcome.records += 1
        log.skip(kind)
        return
    try:
        with opener() as stream:
            if start or stop is not None:
                yield from read_line_batches(stream, start, stop)
            else:
                yield from read_batches(stream)
    except OSError as error:
        outcome.error = error.strerror or str(error)


def read_ahead(
    logs: Iterable[Log], openers: Iterable[Opener]
) -> Iterator[tuple[Log, Iterable[Batch]]]:
    """Yield each log with its batches, having read small files some dozens at a time.

    That is a sixth faster than switching between the file system and the formats for each file.
    """
    ahead: list[tuple[Log, Iterable[Batch]]] = []
    size = 0
    for log, opener in zip(logs, openers, strict=True):
        batches = piece_batches(log, opener)
        first = list(islice(batches, 2))
        ahead.append((log, chain(first, batches)))
        size += sum(map(len, first[0].records)) if first else 0
        # With a second batch, the file is still open and may be of any size.
        if len(first) > 1 or size >= AHEAD_BYTES or len(ahead) >= AHEAD_FILES:
            yield from ahead
            ahead, size = [], 0
    yield from ahead


def openers(pieces: Sequence[Piece], config: Config) -> Iterable[Opener]:
    """Return a way to open each piece. Remote ones are fetched a few ahead, in threads."""
    plain = [partial(open_source, piece.source, config) for piece in pieces]
    return fetched_ahead(plain) if len(pieces) > 1 and is_remote(pieces[0].source) else plain


def fetched_ahead(plain: Sequence[Opener]) -> Iterator[Opener]:
    ahead: deque[Opener] = deque()
    with ThreadPoolExecutor(FETCH_THREADS) as threads:
        for opener in plain:
            ahead.append(threads.submit(opener).result)
            if len(ahead) > 2 * FETCH_THREADS:
                yield ahead.popleft()
        yield from ahead


@contextmanager
def paused_collector() -> Iterator[None]:
    """Rows hold no cycles, so looking for them among so many objects is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
