"""Records and tables to one column for each path that a format wants."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from ..containers.rows import embedded
from ..containers.syntax import NOT_JSON
from ..formats.event_streams import assemble
from ..paths import encode, fold, members
from .layout import Aside, Layout, Wanted, as_column

# For each folded path, its columns by the paths as logged.
Columns = dict[str, dict[str, pl.Series]]

# Few enough that their objects are still in the processor's cache when they become columns.
DECODED_RECORDS = 1024
event_data = re.compile(r"^data: ?(\{.*\})\s*$", re.MULTILINE).findall


class Gathered:
    """The members of consecutive objects, as columns in parts."""

    def __init__(self, layout: Layout, aside: Aside) -> None:
        self.layout = layout
        self.count = 0
        self.parts: dict[str, dict[int, pa.Array]] = {}
        self.aside = aside

    def add(self, objects: list[Any]) -> None:
        aside = Aside()
        for logged, column in self.layout.columns(objects, aside):
            self.parts.setdefault(logged, {})[self.count] = column
        self.aside.bodies.update((self.count + at, body) for at, body in aside.bodies.items())
        self.aside.have_more.update(self.count + at for at in aside.have_more)
        self.count += len(objects)

    def add_records(self, records: Sequence[bytes | str]) -> None:
        for start in range(0, len(records), DECODED_RECORDS):
            self.add(self.layout.objects(records[start : start + DECODED_RECORDS]))

    def add_lines(self, text: bytes, count: int) -> bool:
        """Take JSON Lines in one call, if each is a record of a layout that is known."""
        with suppress(*NOT_JSON):
            if len(objects := self.layout.decoder.decode_lines(text)) == count:
                self.add(objects)
                return True
        return False

    def columns(self) -> Iterator[tuple[str, pl.Series]]:
        # Keys and types are only ever added, so a column runs to the end and widens on the way.
        for logged in list(self.parts):
            parts = self.parts.pop(logged)
            types = {part.type for part in parts.values()}
            kind = pa.string() if pa.string() in types else parts[max(parts)].type
            before = pa.nulls(min(parts), kind)
            arrays = [
                before,
                *(
                    part.cast(kind, safe=False) if len(types) > 1 else part
                    for part in parts.values()
                ),
            ]
            yield logged, pl.Series(pa.concat_arrays(arrays))


class Parser:
    """Makes the columns of one batch."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.columns: Columns = {}

    def take_json(self, records: Sequence[bytes | str], prefix: str = "") -> None:
        gathered = Gathered(Layout(self.wanted, prefix), Aside())
        gathered.add_records(records)
        self.take_all(gathered)

    def take_all(self, gathered: Gathered) -> None:
        for logged, column in gathered.columns():
            self.take(column, logged)

    def take_arrow(self, column: pa.ChunkedArray, logged: str) -> None:
        """Take a table's column of any type."""
        path, wanted = fold(logged), self.wanted
        if not (wanted.is_branch(path) or wanted.is_leaf(path)):
            return
        is_kept_whole = path in wanted.wholes or path in wanted.bodies
        if pa.types.is_struct(column.type) and not is_kept_whole:
            for field, member in zip(column.type, column.flatten(), strict=True):
                self.take_arrow(member, f"{logged}.{field.name}")
        else:
            self.take(plain(column), logged)

    def take(self, column: pl.Series, logged: str) -> None:
        """Take a column, and what is wanted of any JSON that its cells hold."""
        if column.null_count() == len(column):
            return
        path = fold(logged)
        spellings = self.columns.setdefault(path, {})
        spellings[logged] = spellings[logged].fill_null(column) if logged in spellings else column
        is_branch = self.wanted.is_branch(path)
        if column.dtype != pl.String or not (is_branch or "token" in path):
            return
        is_json = column.str.starts_with("{")
        if path in self.wanted.streams or path in self.wanted.lists:
            is_json = column.str.contains(r"^\s*([\[{]|data:|event:)")
        if is_json.any():
            texts = column.set(~is_json.fill_null(False), "{}").to_list()
            self.take_json(
                [t if t[0] == "{" else self.as_object(t, path) for t in texts], f"{logged}."
            )

    def as_object(self, text: str, path: str) -> bytes:
        """Return the response of a stream, or the elements of a list under their numbers."""
        if path in self.wanted.streams:
            events = events_in(text)
            # Several whole responses are no stream, and are left to the search at any depth.
            ids = {
                str(each.get("id"))
                for each in events
                if type(each) is dict and each.get("usage") and each.get("id")
            }
            return encode(assemble(events) if len(ids) < 2 else {})
        return encode(members(text.encode()))


def plain(column: pa.ChunkedArray) -> pl.Series:
    """Return a column as numbers, times or text."""
    if pa.types.is_nested(column.type):
        column = as_column(list(map(embedded, column.to_pylist(maps_as_pydicts="lossy"))))
    values = pl.Series(column)
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds().cast(pl.String) + " us"
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values


def events_in(text: str) -> list[Any]:
    """Return the events of a stream that was logged as a list, or as server-sent events."""
    try:
        if text.lstrip().startswith("["):
            return msgspec.json.decode(text, type=list[Any])
        return list(map(msgspec.json.decode, event_data(text)))
    except NOT_JSON:
        return []
