"""JSON records to columns, by a decoder that learns their keys and types.

The decoder refuses any key or type that it has not met, and is then taught it. So a key is found
in any spelling and in however few records, absent ones cost nothing, and no Python runs per record.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import iadd, or_
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import Raw
from msgspec.structs import astuple

from ...prompts import Body
from ..containers.syntax import NOT_JSON
from ..paths import Members, encode, fold

# Keys that mean nothing to us are remembered up to here. Some logs have new ones in each record.
MAX_KEYS = 500
TYPES: dict[bytes, Any] = {b'"': str, b"{": dict[str, Raw], b"[": list[Raw], b"n": None}
TYPES |= {b"t": bool, b"f": bool}
COLUMN_TYPES: dict[frozenset[Any], pa.DataType] = {
    frozenset([str]): pa.string(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([bool]): pa.bool_(),
}
NO_BODY = Body()

decode_members = msgspec.json.Decoder(Members).decode
decode_body = msgspec.json.Decoder(Body).decode


class Wanted:
    """The folded paths to extract."""

    def __init__(
        self,
        leaves: Iterable[str],
        in_usage: Callable[[str], tuple[bool, bool]],
        wholes: Iterable[str],
        streams: Iterable[str],
        bodies: Iterable[str],
        body_parts: Iterable[str],
    ) -> None:
        self.leaves = set(leaves)
        self.branches = {path for leaf in self.leaves for path in parents(leaf)}
        # The lists of which a mapping names an element.
        self.lists = {
            path.rpartition(".")[0]
            for path in self.leaves | self.branches
            if path.rpartition(".")[2].isdigit()
        }
        self.in_usage = lru_cache(maxsize=4096)(in_usage)
        # Objects that are kept as JSON text, and responses that may be the events of a stream.
        self.wholes, self.streams = set(wholes), set(streams)
        # Requests and their parts, which are large and never become a column.
        self.bodies, self.body_parts = set(bodies), set(body_parts)

    def is_leaf(self, path: str) -> bool:
        return path in self.leaves or self.in_usage(path)[0]

    def is_branch(self, path: str) -> bool:
        return path in self.branches or self.in_usage(path)[1]


def parents(path: str) -> Iterator[str]:
    return (path[:end] for end, letter in enumerate(path) if letter == ".")


class Aside(msgspec.Struct):
    """What is noted of some records besides their columns, by row."""

    bodies: dict[int, Body] = {}
    # The records with a usage in a part that was not read, which may be another response.
    have_more: set[int] = set()


class Key:
    """What has been seen under one key of an object."""

    def __init__(self, wanted: Wanted, logged: str) -> None:
        path = fold(logged)
        self.logged = logged
        self.is_body = path in wanted.bodies
        is_branch = wanted.is_branch(path)
        self.is_large = self.is_body or (path in wanted.body_parts and not is_branch)
        self.is_wanted = is_branch or wanted.is_leaf(path)
        is_opened = is_branch and not self.is_large and path not in wanted.wholes
        self.inner = Layout(wanted, f"{logged}.") if is_opened else None
        self.types: set[Any] = set()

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
        elif self.is_wanted:
            is_whole = first in TYPES or bytes(value).lstrip(b"-").isdigit()
            self.types.add(TYPES.get(first, int) if is_whole else float)
        return value

    def declaration(self) -> tuple[Any, Any]:
        """Return the key's type and default, for msgspec."""
        if not self.is_wanted or (self.is_large and not self.is_body):
            return Raw, Raw()
        inner = self.inner.declare() if self.inner and Layout in self.types else None
        types = [inner if kind is Layout else kind for kind in self.types]
        if self.types == {Layout} and inner:
            return inner, inner()
        return reduce(or_, types, Body | None if self.is_body else type(None)), None

    def columns(self, cells: list[Any], aside: Aside) -> Iterator[tuple[str, pa.Array]]:
        if (not self.is_wanted or (self.is_large and not self.is_body)) and b"usage" in b"".join(
            cells
        ):
            aside.have_more.update(at for at, cell in enumerate(cells) if b"usage" in bytes(cell))
        types = frozenset(self.types - {None})
        if self.is_large:
            if self.is_body:
                aside.bodies |= {at: cell for at, cell in enumerate(cells) if type(cell) is Body}
            are_there = (
                [cell and cell != NO_BODY for cell in cells]
                if self.is_body
                else [len(cell) > len("null") for cell in cells]
            )
            cells, types = ["logged" if each else None for each in are_there], frozenset([str])
        elif self.inner and self.types == {Layout}:
            yield from self.inner.columns(cells, aside)
            return
        elif self.inner and Layout in types:
            kind, blank = self.inner.type, self.inner.type()
            yield from self.inner.columns([c if type(c) is kind else blank for c in cells], aside)
            cells, types = [None if type(c) is kind else c for c in cells], types - {Layout}
        if types:
            yield self.logged, as_column(cells, types)


class Layout:
    """What has been seen of the objects at one path."""

    def __init__(self, wanted: Wanted, prefix: str) -> None:
        self.wanted = wanted
        self.prefix = prefix
        self.keys: dict[str, Key] = {}
        self.decoder = msgspec.json.Decoder(self.declare())

    def declare(self) -> Any:
        fields = [(f"key_{at}", *key.declaration()) for at, key in enumerate(self.keys.values())]
        names = {f"key_{at}": name for at, name in enumerate(self.keys)}
        self.type = msgspec.defstruct(
            "Logged", fields, rename=names, forbid_unknown_fields=True, frozen=True, gc=False
        )
        return self.type

    def learn(self, parts: Members) -> bytes:
        """Take note of an object, and return it without the keys that were not worth noting."""
        kept = {}
        for name, value in parts.items():
            if name not in self.keys and name.isprintable() and not {'"', "\\"} & set(name):
                key = Key(self.wanted, self.prefix + name)
                if len(self.keys) < MAX_KEYS * (1 + key.is_wanted):
                    self.keys[name] = key
            if name in self.keys:
                kept[name] = self.keys[name].learn(value)
        return encode(kept)

    def objects(self, records: Sequence[bytes | str]) -> list[Any]:
        """Decode records. One that is no valid object has no members."""
        with suppress(*NOT_JSON):
            return list(map(self.decoder.decode, records))
        objects = []
        first_type = self.type
        records = list(records)
        for index, record in enumerate(records):
            try:
                objects.append(self.decoder.decode(record))
            except NOT_JSON:
                records[index] = self.learned(record)
                objects.append(self.decoder.decode(records[index]))
        return objects if self.type is first_type else list(map(self.decoder.decode, records))

    def learned(self, record: bytes | str) -> bytes:
        """Return a record in a form that the decoder now takes."""
        known = b"{}"
        try:
            parts = decode_members(record)
        except NOT_JSON:
            return known
        with suppress(*NOT_JSON):
            known = self.learn(parts)
            self.decoder.decode(known)
            return known  # It only had keys that are not worth noting.
        self.decoder = msgspec.json.Decoder(self.declare())
        try:
            self.decoder.decode(known)
        except NOT_JSON:
            return b"{}"
        return known

    def columns(self, objects: list[Any], aside: Aside) -> Iterator[tuple[str, pa.Array]]:
        """Yield the wanted columns by their logged paths."""
        width = len(self.type.__struct_fields__)
        table: list[Any] = reduce(iadd, map(astuple, objects), [])
        for at, key in zip(range(width), self.keys.values(), strict=False):
            yield from key.columns(table[at::width], aside)


def as_column(cells: list[Any], types: frozenset[Any] = frozenset()) -> pa.Array:
    """Return cells of one type as such, and any others as their JSON."""
    if kind := COLUMN_TYPES.get(types):
        if int in types and float not in types:
            # Packing takes a quarter of the time that Arrow's conversion does, but refuses a null.
            with suppress(struct.error):
                packed = pa.py_buffer(struct.pack(f"{len(cells)}q", *cells))
                return pa.Array.from_buffers(kind, len(cells), [None, packed])
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells, kind, from_pandas=False)
    texts = [cell if cell is None or type(cell) is str else encode(cell) for cell in cells]
    try:
        return pa.array(texts, pa.string())
    except pa.ArrowInvalid:
        whole = [text.decode(errors="replace") if type(text) is bytes else text for text in texts]
        return pa.array(whole, pa.string())
