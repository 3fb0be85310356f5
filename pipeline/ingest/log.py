"""The account of one piece of a log: every record ends as a row, a copy, a skip or a reject."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from msgspec import Raw, Struct, field
from msgspec.structs import astuple

from ..prompts import Body, fingerprint
from ..schema import Reject, Request
from .ids import BLANKED, MIN_RANDOM_LENGTH, REDACTED, ReusedIds, derived_id

COLUMNS = Request.__struct_fields__

LoggedBody = Body | Raw | bytes | str

# Counter's own constructor is slow enough to show in a log of one-record files.
new_counter: Callable[[], Counter[str]] = partial(Counter.__new__, Counter)


class Piece(Struct, frozen=True, gc=False):
    """A file, or those of its lines that begin in a range of bytes."""

    source: str
    start: int = 0
    stop: int | None = None


class Outcome(Struct):
    """What became of a piece. A record can hold several calls, and so make several rows."""

    piece: Piece
    lines: int = 0
    records: int = 0
    rows: int = 0
    merged: int = 0
    rejected: int = 0
    skipped: Counter[str] = field(default_factory=new_counter)
    flagged: Counter[str] = field(default_factory=new_counter)
    # False if the piece has records and no format knew any of them.
    is_recognised: bool = True
    # Why the piece could not be opened or read to its end. It must then be read again.
    error: str | None = None


Sink = Callable[[list[Request], list[Reject]], None]


class Log:
    """The piece being read: the record in hand, and the rows not yet handed on."""

    def __init__(self, piece: Piece) -> None:
        self.source = piece.source
        self.outcome = Outcome(piece)
        self.line = 0
        self.record = b""
        # Columns that the user's mapping sets for the record in hand, whatever its format.
        self.labels: dict[str, str] = {}
        self.rows: list[Request] = []
        self.rejects: list[Reject] = []
        # Most lines of a transcript are skipped, so the reasons are counted a batch at a time.
        self.skips: list[str] = []
        self.skip = self.skips.append
        self.reused_ids = ReusedIds()
        # Request bodies are kept only for `explain`, which sets this to a list.
        self.bodies: list[tuple[Request, LoggedBody]] | None = None

    def add(self, row: Request) -> None:
        row.source = self.source
        row.line = self.line
        request_id = row.request_id
        if not request_id:
            row.request_id = derived_id(self.record, row.agent_id)
        elif REDACTED in request_id or BLANKED in request_id:
            self.reused_ids.tell_apart_placeholder(row, request_id, self.record)
        elif len(request_id) < MIN_RANDOM_LENGTH:
            self.reused_ids.tell_apart(row)
        if self.labels:
            for name, label in self.labels.items():
                setattr(row, name, label)
        self.rows.append(row)

    def amend(self, row: Request, better: Request) -> None:
        """Count a copy of a row, and let it stand for the row.

        If other rows have come since, the copy is passed on, and the store merges the two.
        """
        if self.rows and self.rows[-1] is row:
            self.rows[-1] = better
            self.outcome.merged += 1
        else:
            self.rows.append(better)

    def attach_body(self, row: Request, body: LoggedBody) -> None:
        """Fill in what the logged request tells about a row that has been added."""
        fingerprint(body, row)
        if self.bodies is not None:
            self.bodies.append((row, body))

    def reject(self, reason: str) -> None:
        self.rejects.append(Reject(self.source, self.line, reason))

    def flush(self, sink: Sink, *, is_final: bool = False) -> None:
        """Hand on what was read. Until the end, the last row stays, as a copy may follow it."""
        rows, outcome = self.rows, self.outcome
        if self.skips:
            outcome.skipped.update(self.skips)
            self.skips.clear()
        if not rows and not self.rejects:
            return
        self.rows = [] if is_final or not rows else [rows.pop()]
        outcome.rows += len(rows)
        outcome.rejected += len(self.rejects)
        if flags := [row.flag for row in rows if row.flag]:
            outcome.flagged.update(flags)
        sink(rows, self.rejects)
        self.rejects = []


def filled_from(earlier: Request, row: Request) -> Request:
    """Complete a later copy of a row with the id and whatever else only the earlier one has."""
    row.request_id = earlier.request_id
    for name, known, value in zip(COLUMNS, astuple(earlier), astuple(row), strict=True):
        if value is None and known is not None:
            setattr(row, name, known)
    return row
