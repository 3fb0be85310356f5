"""Which format a record is in.

A record is first decoded as the shape of the record before it, so a file of one format costs one
typed decode a line. That shortcut takes only what the full search would give to the same format.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from ..config import Config
from .containers import HALF_WRITTEN, Batch, unwrap, why_unreadable
from .containers.syntax import NOT_JSON
from .faults import Skipped, Unreadable, Unrecognised, describe
from .formats import READERS
from .history import earlier_batches
from .log import Log
from .mapping import Mapper
from .reader import Reader
from .spellings import Fields, decode_fields, encode, fold, respell

MAX_WRAPPERS = 6
NO_FORMAT = "no known format has this shape. For a home-made log, name its fields with --map"

Decode = Callable[[bytes], Any]


class Shape(NamedTuple):
    reader_type: type[Reader]
    record_type: type
    # Required keys, each with the values that it may have if they are literal.
    keys: dict[str, set[bytes] | None]


def required_keys(record_type: type[msgspec.Struct]) -> dict[str, set[bytes] | None]:
    fields = msgspec.structs.fields(record_type)
    return {field.encode_name: literal_values(field.type) for field in fields if field.required}


def literal_values(annotation: object) -> set[bytes] | None:
    info = inspect.type_info(annotation)
    return set(map(encode, info.values)) if isinstance(info, inspect.LiteralType) else None


@cache
def decoder(record_type: type) -> Decode:
    # Not strict, so that "12" and 12.0 are counts.
    return msgspec.json.Decoder(record_type, strict=False).decode


SHAPES = [
    Shape(reader_type, record_type, required_keys(record_type))
    for reader_type in READERS
    for record_type in reader_type.shapes
]


@cache
def shortcut(record_type: type) -> Decode:
    """Return a decoder that refuses records with the key that marks an earlier format."""
    own_keys = {field.encode_name for field in msgspec.structs.fields(record_type)}
    marks: set[str] = set()
    for shape in SHAPES:
        if shape.record_type is record_type:
            break
        # One key is enough to tell, and every key more slows the skipping of unknown ones.
        if not marks & shape.keys.keys():
            marks.update([key for key in shape.keys if key not in own_keys][:1])
    absent = [
        (f"mark_{index}", None, msgspec.field(default=None, name=key))
        for index, key in enumerate(sorted(marks))
    ]
    name = record_type.__name__
    return decoder(msgspec.defstruct(name, absent, bases=(record_type,), kw_only=True))


def has_keys(folded: Fields, keys: dict[str, set[bytes] | None]) -> bool:
    for key, values in keys.items():
        value = folded.get(fold(key))
        if value is None or (values is not None and bytes(value) not in values):
            return False
    return True


def unknown(record: bytes) -> None:
    raise Unrecognised


class Recogniser:
    """Gives each record of a piece to the reader of its format."""

    def __init__(self, log: Log, config: Config, shapes: Sequence[Shape] = SHAPES) -> None:
        self.log = log
        self.config = config
        self.shapes = shapes
        self.readers: dict[type[Reader], Reader] = {}
        self.mapper = Mapper(config.mapping) if config.mapping.fields else None
        self.expected: Shape | None = None
        self.decode: Decode = unknown
        self.read: Callable[[Any], None] = unknown
        # Records that no format knew.
        self.strangers = 0

    def expect(self, shape: Shape) -> None:
        self.expected = shape
        self.decode, self.read = shortcut(shape.record_type), self.reader(shape.reader_type).read

    def conclude(self) -> None:
        """End the piece, and note what only the whole of it can show."""
        # Readers refer back to this object, and a cycle would keep each file's last record alive.
        self.readers, self.read = {}, unknown
        outcome = self.log.outcome
        outcome.is_recognised = not outcome.records or self.strangers < outcome.records
        if self.mapper and outcome.rows:
            for name in self.mapper.never_found:
                outcome.flagged[f"the path mapped to {name} is in no record"] += outcome.rows

    def refuse(self, reason: str) -> None:
        self.strangers += 1
        self.log.reject(reason)

    def take_batch(self, batch: Batch) -> None:
        self.take(batch.lines, batch.records)
        for self.log.line, reason in batch.damaged:
            if reason == HALF_WRITTEN:
                self.log.skip(reason)
            else:
                self.refuse(reason)
        self.log.outcome.records += len(batch.records) + len(batch.damaged)

    def take(self, lines: Iterable[int], records: Sequence[bytes], depth: int = 0) -> None:
        log, mapper = self.log, self.mapper
        outer_labels = log.labels if depth else {}
        for log.line, record in zip(lines, records, strict=True):
            log.record = record
            try:
                if mapper:
                    log.labels = dict(outer_labels)
                    record = mapper.apply(record, log.labels)
                self.read(self.decode(record))
            except (Unrecognised, *NOT_JSON):
                self.search(record, depth)
            except Skipped as skipped:
                log.skip(str(skipped))
            except Unreadable as unreadable:
                log.reject(str(unreadable))

    def search(self, record: bytes, depth: int) -> None:
        """Try every format, then the containers, then every format in other spellings."""
        try:
            fields = decode_fields(record)
        except NOT_JSON:
            if not self.take_wrapped(depth):
                self.refuse(why_unreadable(record))
            return
        folded = {fold(key): value for key, value in fields.items()}
        shapes = [shape for shape in self.shapes if has_keys(folded, shape.keys)]
        reasons = [NO_FORMAT]
        try:
            if not (
                any(self.offer(shape, record, fields, reasons) for shape in shapes)
                or self.take_wrapped(depth)
                or any(self.offer(shape, None, fields, reasons) for shape in shapes)
            ):
                self.refuse(reasons[-1])
        except msgspec.ValidationError as error:
            self.log.reject(describe(error))
        except NOT_JSON:
            if not self.take_wrapped(depth):
                self.refuse(why_unreadable(record))

    def offer(self, shape: Shape, record: bytes | None, fields: Fields, reasons: list[str]) -> bool:
        """Let a format read a record, respelled if need be. Return whether it was its own."""
        decode = decoder(shape.record_type)
        try:
            decoded = record and decode(record)
        except msgspec.ValidationError:
            decoded = None
        if decoded is None:
            respelled = respell(fields, shape.record_type)
            # A required key with a value of another kind was only a namesake.
            if not shape.keys.keys() <= decode_fields(respelled).keys():
                return False
            decoded = decode(respelled)
        reader = self.reader(shape.reader_type)
        try:
            reader.read(decoded)
        except Unrecognised as refusal:
            reasons.extend(refusal.args)
            return False
        except Skipped as skipped:
            self.log.skip(str(skipped))
        except Unreadable as unreadable:
            self.log.reject(str(unreadable))
        self.expect(shape)
        return True

    def take_wrapped(self, depth: int) -> bool:
        """Read the records inside the one in hand. Return whether it is a container."""
        inner = unwrap(self.log.record) if depth < MAX_WRAPPERS else None
        if inner:
            self.log.outcome.records += len(inner) - 1
            self.take([self.log.line] * len(inner), inner, depth + 1)
        elif inner is not None:
            self.strangers += 1
            self.log.skip("not a usage record")
        return inner is not None

    def reader(self, reader_type: type[Reader]) -> Reader:
        if reader_type not in self.readers:
            reader = self.readers[reader_type] = reader_type(self.log, self.config, self.recall)
            if reader.context:
                self.recall(reader, *reader.context)
        return self.readers[reader_type]

    def recall(self, reader: Reader, anchor: bytes, count: int) -> None:
        """Bring a reader to where it would be had it read the file from its start.

        The rows of the replayed lines are dropped: they belong to an earlier piece.
        """
        piece = self.log.outcome.piece
        if not piece.start:
            return
        own_shapes = [shape for shape in SHAPES if shape.reader_type is type(reader)]
        replay = Recogniser(Log(piece), self.config, own_shapes)
        replay.readers[type(reader)] = reader
        reader.log = replay.log
        for batch in earlier_batches(piece, anchor, count):
            replay.take(batch.lines, batch.records)
            del replay.log.rows[:-1], replay.log.rejects[:], replay.log.skips[:]
        reader.log = self.log
