"""JSON records to columns, by a decoder that learns their keys and types.

The decoder refuses any key or type that it has not met, and is then taught it. So a key is found
in any spelling and in however few records, absent ones cost nothing, and no Python runs per record.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import iadd, or_
from types import NoneType
from typing import Any

import msgspec
import polars as pl
from msgspec import Raw
from msgspec.structs import astuple

from ...prompts import Body
from ..containers.syntax import NOT_JSON
from ..paths import Members, encode, fold
from .wanted import Wanted

# A path as it was logged, and each record's value there.
Column = tuple[str, pl.Series]

# Keys that mean nothing to us are remembered up to here. Some logs have new ones in each record.
MAX_KEYS = 500
# Few enough that the objects are still in the processor's cache when they become columns.
MAX_OBJECTS = 2048
TYPES: dict[bytes, Any] = {b'"': str, b"{": Members, b"[": list[Raw], b"n": NoneType}
TYPES |= {b"t": bool, b"f": bool}
COLUMN_TYPES = {
    frozenset([str]): pl.String,
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
    frozenset([bool]): pl.Boolean,
}

decode_members = msgspec.json.Decoder(Members).decode
encode_lines = msgspec.json.Encoder().encode_lines
decode_body = msgspec.json.Decoder(Body).decode


class Tally(msgspec.Struct):
    """What all the keys of a decoder share. It holds none of them: cycles are not collected."""

    wanted: Wanted
    # How many records have become columns.
    height: int = 0
    bodies: dict[int, Body] = {}
    # The rows with a usage in a part that was not read, which may be another response.
    have_more: set[int] = set()


class Decoder:
    """Takes the records of one pass, or the JSON in the cells of a column."""

    def __init__(self, wanted: Wanted, prefix: str = "") -> None:
        self.tally = Tally(wanted)
        self.layout = Layout(self.tally, prefix)
        self.json = msgspec.json.Decoder(self.layout.declare())
        self.objects: list[Any] = []

    def add_lines(self, text: bytes, count: int) -> bool:
        """Take JSON Lines in one call, if each is a record with nothing new."""
        with suppress(*NOT_JSON):
            if len(objects := self.json.decode_lines(text)) == count:
                self._hold(objects)
                return True
        return False

    def add(self, records: Sequence[bytes | str]) -> None:
        for start in range(0, len(records), MAX_OBJECTS):
            some = records[start : start + MAX_OBJECTS]
            try:
                self._hold(list(map(self.json.decode, some)))
            except NOT_JSON:
                for record in some:
                    self._hold([self._decode_any(record)])

    def columns(self) -> Iterator[Column]:
        self._transpose()
        return self.layout.columns()

    def _decode_any(self, record: bytes | str) -> Any:
        """Learn what is new in a record. One that is no valid object has no members."""
        with suppress(*NOT_JSON):
            return self.json.decode(record)
        with suppress(*NOT_JSON):
            known = self.layout.learn(decode_members(record))
            with suppress(msgspec.ValidationError):
                return self.json.decode(known)  # it only had keys that are not worth noting
            self._transpose()
            self.json = msgspec.json.Decoder(self.layout.declare())
            return self.json.decode(known)
        return self.layout.blank

    def _hold(self, objects: list[Any]) -> None:
        self.objects += objects
        if len(self.objects) >= MAX_OBJECTS:
            self._transpose()

    def _transpose(self) -> None:
        self.layout.add(self.objects)
        self.tally.height += len(self.objects)
        self.objects = []


class Layout:
    """What has been seen of the objects at one path."""

    def __init__(self, tally: Tally, prefix: str) -> None:
        self.tally = tally
        self.prefix = prefix
        self.keys: dict[str, Key] = {}
        self.blank: Any = None

    def learn(self, parts: Members) -> bytes:
        """Take note of an object, and return it without the keys that were not worth noting."""
        kept = {}
        for name, value in parts.items():
            if name not in self.keys and name.isprintable() and not {'"', "\\"} & set(name):
                key = Key(self.tally, self.prefix + name)
                if len(self.keys) < MAX_KEYS * (1 + key.is_read):
                    self.keys[name] = key
            if name in self.keys:
                kept[name] = self.keys[name].learn(value)
        return encode(kept)

    def declare(self) -> Any:
        names = {f"key_{at}": name for at, name in enumerate(self.keys)}
        fields = [(field, *self.keys[name].declare()) for field, name in names.items()]
        kind = msgspec.defstruct(
            "Logged", fields, rename=names, forbid_unknown_fields=True, frozen=True, gc=False
        )
        self.blank = kind()
        return kind

    def add(self, objects: list[Any]) -> None:
        width = len(self.blank.__struct_fields__)
        cells: list[Any] = reduce(iadd, map(astuple, objects), [])
        # The keys that were learned since the last declaration have no cells yet.
        for at, key in zip(range(width), self.keys.values(), strict=False):
            key.add(cells[at::width])

    def columns(self) -> Iterator[Column]:
        for key in self.keys.values():
            if key.parts:
                yield key.logged, key.column()
            if key.inner:
                yield from key.inner.columns()


class Key:
    """What has been seen under one key of an object."""

    def __init__(self, tally: Tally, logged: str) -> None:
        wanted, path = tally.wanted, fold(logged)
        self.tally = tally
        self.logged = logged
        self.is_read = wanted.is_read(path)
        self.is_body = path in wanted.bodies
        # Only whether such a value is there becomes a column.
        self.is_large = self.is_body or path in wanted.body_parts
        is_opened = path in wanted.branches and not self.is_large and path not in wanted.wholes
        self.inner = Layout(tally, f"{logged}.") if is_opened else None
        self.types: set[Any] = set()
        # The values so far, by the row of each part's first.
        self.parts: dict[int, pl.Series] = {}

    def learn(self, value: Raw) -> Raw:
        first = bytes(memoryview(value)[:1])
        if self.is_body and first == b"{":
            try:
                decode_body(value)
            except NOT_JSON:
                self.is_body = False
        elif self.inner and first == b"{":
            self.types.add(Layout)
            return Raw(self.inner.learn(decode_members(value)))
        elif self.is_read and first != b"n":
            is_whole = first in TYPES or bytes(value).lstrip(b"-").isdigit()
            self.types.add(TYPES.get(first, int) if is_whole else float)
        return value

    def declare(self) -> tuple[Any, Any]:
        """Return the key's type and default, for msgspec."""
        if not self.is_read or (self.is_large and not self.is_body):
            return Raw, Raw()
        types = [self.inner.declare() if self.inner and t is Layout else t for t in self.types]
        return reduce(or_, types, Body | None if self.is_body else NoneType), None

    def add(self, cells: list[Any]) -> None:
        types, rows = self.types, enumerate(cells, self.tally.height)
        if not any(cells) and cells.count(None) == len(cells):
            return
        if type(cells[0]) is Raw:
            if b"usage" in b"".join(cells):
                self.tally.have_more.update(row for row, raw in rows if b"usage" in bytes(raw))
            if not self.is_large:
                return
            cells, types = ["logged" if len(raw) > len("null") else None for raw in cells], {str}
        elif self.is_large:
            self.tally.bodies |= {row: cell for row, cell in rows if type(cell) is Body}
            blank = Body()
            cells, types = ["logged" if c and c != blank else None for c in cells], {str}
        elif self.inner and (blank := self.inner.blank) is not None:
            kind, types = type(blank), types - {Layout}
            is_uniform = not types and all(cells)
            self.inner.add(
                cells if is_uniform else [c if type(c) is kind else blank for c in cells]
            )
            if not types:
                return
            cells = [None if type(cell) is kind else cell for cell in cells]
        self.parts[self.tally.height] = as_column(cells, types)

    def column(self) -> pl.Series:
        # Types are only ever added, so the last part has the widest.
        kinds = [part.dtype for part in self.parts.values()]
        kind = pl.String() if pl.String in kinds else kinds[-1]
        column = pl.Series(dtype=kind)
        for first, part in [*self.parts.items(), (self.tally.height, column.clear())]:
            if gap := first - len(column):
                column.append(column.clear(gap))
            column.append(part if part.dtype == kind else part.cast(kind))
        self.parts = {}
        return column.rechunk()


def as_column(cells: list[Any], types: set[Any]) -> pl.Series:
    """Return cells of one type as such, and any others as their JSON."""
    with suppress(KeyError, TypeError, OverflowError):  # mixed types, or a number that is too large
        return pl.Series(cells, dtype=COLUMN_TYPES[frozenset(types)])
    if types and types <= {Members, list[Raw]}:
        lines = encode_lines(cells).decode(errors="replace").split("\n")[:-1]
        if len(lines) == len(cells):  # unless they were pretty-printed
            return (column := pl.Series(lines)).set(column == "null", None)
    texts = [
        cell if cell is None or type(cell) is str else encode(cell).decode(errors="replace")
        for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String)
