"""Pieces of logs to tables: the work that one worker does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import BinaryIO

import polars as pl
import pyarrow as pa

from ..config import Config
from ..locations import open_source
from ..prompts import Body
from ..schema import Reject, arrow_schema
from .columns.hashing import sent_in
from .columns.keeping import Keep, keep_calls
from .columns.passes import Counted, call_passes, flat_passes
from .columns.piles import Calls, JsonRecords, Pile, TableRows
from .containers import read_blocks, records_of
from .containers.batch import MIB, Block, Lines, Rows, UnreadableError
from .containers.lines import as_batches
from .containers.moved_bodies import with_moved_bodies
from .formats.companions import companion_by_name
from .formats.usage_reports import bill_lines
from .ids import derived_id
from .mapping import checked_paths, mapped_labels
from .outcome import Outcome, Piece
from .paths import encode, fold, one_for_each
from .routing import NeedsWholeFile, Route

# A pass has a fixed cost of some 30 ms, so it waits for this much.
PASS_RECORDS = 100_000
PASS_BYTES = 96 * MIB
MAX_WRAPPERS = 6
SPANS = pa.schema({"span": pa.uint64(), "parent": pa.uint64(), "request_id": pa.string()})

Opener = Callable[[], BinaryIO]


class Reading:
    """Reads any number of pieces. Lines count from each piece's start."""

    def __init__(self, config: Config, keep: Keep) -> None:
        self.config = config
        self.keep = keep
        self.outcome = Outcome()
        self.paths = checked_paths(config.mapping)
        self.list_path = max((p for p in self.paths.values() if "[*]" in p), key=len, default=None)
        # The mapped fields that some record has.
        self.mapped: set[str] = set()
        self.passes = flat_passes(tuple(self.paths.items()))
        # The pieces with records on their way. The last may still be being read.
        self.routes: list[Route] = []
        self.records = JsonRecords(self.passes.wanted)
        self.calls = Calls(call_passes().wanted)
        self.rows = TableRows(self.passes.wanted)
        self.rejects: list[tuple[str, int, str]] = []
        self.spans: list[tuple[int, int | None, str | None]] = []
        # Bodies are kept, by request id, only for `explain`, which sets this to a list.
        self.bodies: list[tuple[str | None, Body]] | None = None

    def read(self, piece: Piece, opener: Opener) -> None:
        self.read_blocks(piece, self.blocks(piece, opener))

    def blocks(self, piece: Piece, opener: Opener) -> Iterator[Block]:
        """Only a failure to read is caught: one to write must end the run."""
        try:
            with opener() as stream:
                blocks = read_blocks(stream, piece.start, piece.stop)
                yield from with_moved_bodies(
                    blocks, piece.source, partial(open_source, config=self.config)
                )
        except (OSError, UnreadableError) as error:
            self.outcome.errors[piece.source] = getattr(error, "strerror", None) or str(error)

    def read_blocks(self, piece: Piece, blocks: Iterator[Block]) -> None:
        route = Route(piece, len(self.routes), is_mapped=bool(self.paths))
        self.routes.append(route)
        kind = companion_by_name(piece.source)
        block = None
        for number, block in enumerate(() if kind else blocks):
            if kind is None and (isinstance(block, Lines) or block.lines):
                kind = route.open(block)
            if kind == "report":
                self.take_report(route, chain([block], blocks))
            elif kind == "body":
                kind = "Bedrock body file"
                break
            elif number % piece.shares == piece.share:
                self.take(route, block)
                self.drain(route)
                if self.is_full():
                    self.flush(is_reading=True)
        if kind not in (None, "log", "report"):
            route.log.records += 1
            route.log.skip(kind)
        if block and piece.stop is not None:
            self.outcome.lines += block.last_line
        if route.first:
            route.finish()
            self.drain(route)
        if len(self.routes) >= PASS_RECORDS:
            self.flush(is_reading=False)

    def take_report(self, route: Route, blocks: Iterable[Block]) -> None:
        """Half a report must not replace a whole one, so any damage is the file's error."""
        lines, errors, source = [], self.outcome.errors, route.piece.source
        try:
            for block in blocks:
                for part in [block] if isinstance(block, Rows) else as_batches(block):
                    for line, reason in part.damaged:
                        errors.setdefault(source, f"line {line} of the report: {reason}")
                    lines += bill_lines(part.table if isinstance(part, Rows) else part.records)
        except ValueError as error:
            errors[source] = str(error)
        if source not in errors:
            self.outcome.bills[source] = lines

    def take(self, route: Route, block: Block) -> None:
        if isinstance(block, Rows) and not self.list_path:
            route.count(block)
            if not self.rows.fits(block):
                self.run_rows()
            self.rows.add(route.number, block)
        elif route.first and not isinstance(block, Rows):
            for batch in route.read_first(block, by_block=not self.paths):
                self.add(route, batch.lines, batch.records)
        elif (
            isinstance(block, Lines)
            and not self.list_path
            and self.records.add_lines(route.number, block)
        ):
            route.log.records += block.last_line - block.first_line + 1
        else:
            for batch in records_of(block):
                route.count(batch)
                self.add(route, batch.lines, batch.records)

    def add(
        self, route: Route, lines: Sequence[int], records: Sequence[bytes], outer: bytes = b""
    ) -> None:
        """Queue records for the flat formats. `outer` is the record that held them."""
        pile = self.records
        labels = mapped_labels(outer, self.paths) if outer and self.paths else None
        if not labels and not self.list_path:
            pile.add(route.number, lines, records)
            return
        for line, record in zip(lines, records, strict=True):
            copies = (self.list_path and one_for_each(record, self.list_path)) or [record]
            if labels and record.startswith(b"{"):
                copies = [b'{"mapped":%b,%b' % (encode(labels), copy[1:]) for copy in copies]
            pile.originals |= dict.fromkeys(range(pile.count, pile.count + len(copies)), record)
            pile.add(route.number, [line] * len(copies), copies)
            route.log.records += len(copies) - 1

    def drain(self, route: Route) -> None:
        """Move on what the stateful formats have handed over."""
        log, pile = route.log, self.calls
        if log.calls:
            for row, call in enumerate(log.calls, pile.count):
                record, body = call.record, call.body
                call.record = call.body = None
                if record and not call.request_id:
                    call.request_id = derived_id(record)
                if record and self.paths:
                    for name, label in mapped_labels(record, self.paths).items():
                        setattr(call, name, label)
                        self.mapped.add(name)
                if body and (sent := sent_in(body, call.markers_known)):
                    pile.requests[row] = sent
                    pile.size += len(body)
            pile.add(route.number, log.calls)
            log.calls.clear()
        if log.passed_on:
            self.add(route, *zip(*log.passed_on, strict=True))  # type: ignore[arg-type]
            log.passed_on.clear()
        if log.rejects:
            self.rejects += [(log.source, *reject) for reject in log.rejects]
            log.rejects.clear()
        if log.spans:
            self.spans += log.spans
            log.spans.clear()

    def is_full(self) -> bool:
        count = self.records.count + self.calls.count + self.rows.count
        size = self.records.size + self.calls.size + self.rows.size
        return count + len(self.rejects) + len(self.spans) >= PASS_RECORDS or size >= PASS_BYTES

    def flush(self, is_reading: bool) -> None:
        """Count all that is queued, and close the account of the pieces that have been read."""
        self.run_rows()
        self.run_pile()
        for route in self.routes[: -1 if is_reading else None]:
            if route.readers:
                route.finish()
                self.drain(route)
        self.run_pile()
        if self.calls.count:
            calls, self.calls = self.calls, Calls(call_passes().wanted)
            self.hand_on(call_passes().count(calls, self.config.mapping))
        for route in self.routes:
            if route.unknown:
                route.end_unknown()
                self.drain(route)
        for route in self.routes[: -1 if is_reading else None]:
            self.close(route)
        self.routes = self.routes[-1:] if is_reading else []
        for route in self.routes:
            route.number = 0
        self.keep_lists()

    def run_rows(self) -> None:
        rows, self.rows = self.rows, TableRows(self.passes.wanted)
        if rows.count:
            self.run_pass(rows, depth=0)

    def run_pile(self) -> None:
        depth = 0
        while self.records.count:
            records, self.records = self.records, JsonRecords(self.passes.wanted)
            self.run_pass(records, depth)
            depth += 1

    def run_pass(self, records: Pile, depth: int) -> None:
        may_open = depth < MAX_WRAPPERS
        counted = self.passes.count(
            records, self.config.mapping, self.source_of if may_open else None
        )
        for file, line, record, others in counted.deeper:
            self.routes[file].log.records += len(others)
            self.add(self.routes[file], [line] * len(others), others, outer=record)
        for name, path in self.paths.items():
            starts = (f"{fold(path.replace('[*]', '[0]'))}.", f"mapped.{fold(name)}.")
            if any(f"{found}.".startswith(starts) for found in counted.paths):
                self.mapped.add(name)
        self.hand_on(counted)
        left = counted.left
        texts = records.texts(left["row"]) if len(left) else []
        for file, line, record in zip(left["file"], left["line"], texts, strict=True):
            route = self.routes[file]
            if inside := route.take_leftover(line, record, may_open):
                self.add(route, [line] * len(inside), inside, outer=record)
        for file in left["file"].unique():
            self.drain(self.routes[file])

    def source_of(self, file: int) -> str:
        return self.routes[file].piece.source

    def hand_on(self, counted: Counted) -> None:
        outcome, calls = self.outcome, counted.calls
        outcome.skipped.update(reason for _, _, reason in counted.skips)
        for file, line, reason in counted.rejects:
            self.rejects.append((self.source_of(file), line, reason))
        if calls.is_empty():
            return
        if self.bodies is not None:
            pairs = calls.filter(~pl.col("is_extra")).select("request_id", "row").rows()
            requests = counted.requests
            self.bodies += [(name, requests[row].body) for name, row in pairs if row in requests]
        sources = pl.Series([route.piece.source for route in self.routes])
        calls = calls.with_columns(
            source=sources.gather(calls["file"]), file_key=sources.hash().gather(calls["file"])
        )
        outcome.calls += len(calls)
        keep_calls(calls, outcome, self.keep)

    def close(self, route: Route) -> None:
        log, outcome = route.log, self.outcome
        outcome.records += log.records
        outcome.calls += log.merged
        if log.skipped:
            outcome.skipped.update(log.skipped)
        is_empty = not log.records and route.piece.is_whole
        if is_empty or route.strangers < log.records or log.source in outcome.errors:
            outcome.recognised.append(log.source)

    def keep_lists(self) -> None:
        if self.rejects:
            self.outcome.rejects_by_source.update(source for source, _, _ in self.rejects)
            self.keep(as_table(self.rejects, arrow_schema(Reject)), "rejects")
        if self.spans:
            self.keep(as_table(self.spans, SPANS), "spans")
        self.rejects, self.spans = [], []


def read_pieces(pieces: Iterable[tuple[Piece, Opener]], config: Config, keep: Keep) -> Outcome:
    """Read one piece of a split file, or any number of whole files."""
    reading = Reading(config, keep)
    try:
        for piece, opener in pieces:
            reading.read(piece, opener)
        reading.flush(is_reading=False)
    except NeedsWholeFile:
        return Outcome(not_splittable=[piece.source])
    reading.outcome.mapped = list(reading.mapped)
    return reading.outcome


def as_table(rows: Sequence[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=schema)
