"""One pass over a batch of records: from the formats' fields to rows, skips and rejects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from ...config import Mapping
from ..formats.flat import Format
from ..formats.flat_formats import CALLS, flat_formats
from ..formats.nested import responses_in
from ..ids import NO_ID
from ..mapping import checked_paths
from ..paths import fold, members
from . import context, habits, hashing
from .counting import DOUBT, count
from .fields import logged_calls, wanted_by
from .heap import Heap, Records, places_of
from .iterations import with_iterations
from .layout import Layout, Wanted
from .parsing import Parser
from .values import Values

col = pl.col


@dataclass
class Counted:
    """What became of a batch. Each frame has the `file` and `line` of its records."""

    # The records that no flat format takes.
    left: pl.DataFrame
    skips: pl.DataFrame = field(default_factory=pl.DataFrame)
    rejects: pl.DataFrame = field(default_factory=pl.DataFrame)
    calls: pl.DataFrame = field(default_factory=pl.DataFrame)
    requests: dict[int, hashing.Sent] = field(default_factory=dict)


@lru_cache(maxsize=8)
def declared(paths: tuple[tuple[str, str], ...] | None) -> tuple[list[Format], Wanted]:
    formats = [CALLS] if paths is None else flat_formats(dict(paths))
    return formats, wanted_by(formats)


class Passes:
    """The formats under one mapping."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self.paths = {
            name: path.replace("[*]", "[0]") for name, path in checked_paths(mapping).items()
        }
        self.layouts: dict[bool, dict[str, Layout]] = {False: {}, True: {}}
        # The names whose mapped path some record has.
        self.found: set[str] = set()

    def declared(self, are_calls: bool) -> tuple[list[Format], Wanted]:
        return declared(None if are_calls else tuple(self.paths.items()))

    def parser(self, are_calls: bool = False) -> Parser:
        return Parser(self.declared(are_calls)[1], self.layouts[are_calls])

    def count(self, records: Records, are_calls: bool = False, may_open: bool = False) -> Counted:
        """Take a batch of logged records, or of the calls that stateful formats handed over."""
        places = places_of(records)
        values = Values(records.parse(), len(places), records.delimiter)
        self.note_found(values)
        requests = records.requests
        frames = []
        for format, calls in logged_calls(values, self.declared(are_calls)[0], self.mapping):
            if may_open and isinstance(records, Heap):
                calls = without_totals(calls, records)
            requests |= logged_requests(calls, format, records)
            frames.append(calls)
        calls = pl.concat(frames, how="vertical_relaxed") if frames else places.clear()
        counted = Counted(
            places.filter(~col("row").is_in(calls["row"].implode()))
            if len(calls) < len(places)
            else places.clear()
        )
        if calls.is_empty():
            return counted
        if len(frames) > 1:
            calls = calls.sort("row")
        calls = calls.with_columns(places.select("file", "line")[calls["row"]])
        if calls["skip"].is_not_null().any():
            counted.skips = calls.select("file", "skip").drop_nulls()
            calls = calls.filter(col("skip").is_null())
            if calls.is_empty():
                return counted
        calls = with_iterations(hashing.with_requests(calls, requests) if requests else calls)
        calls = count(context.with_models(calls))
        if calls["fault"].is_not_null().any():
            counted.rejects = calls.select("file", "line", reason="fault").drop_nulls()
            calls = calls.filter(col("fault").is_null())
            if calls.is_empty():
                return counted
        calls = context.with_context(calls, time_is_end=self.mapping.time_is == "end")
        if requests or calls["block_hashes"].is_not_null().any():
            calls = hashing.with_prompts(calls, requests)
        counted.calls, counted.requests = habits.with_keys(with_contents(calls, records)), requests
        return counted

    def note_found(self, values: Values) -> None:
        for name, path in self.paths.items():
            start = f"{fold(path)}."
            if any(
                f"{each}.".startswith((start, f"mapped.{fold(name)}.")) for each in values.columns
            ):
                self.found.add(name)


def without_totals(calls: pl.DataFrame, heap: Heap) -> pl.DataFrame:
    """Leave out a bare usage that only restates the responses deeper in its record."""
    rows = calls["row"].filter(calls["is_bare"])
    pairs = zip(rows.to_list(), heap.texts(rows), strict=True)
    totals = [row for row, text in pairs if text.count(b"usage") > 1 and responses_in(text, "")]
    return calls.filter(~col("row").is_in(totals)) if totals else calls


def logged_requests(
    calls: pl.DataFrame, format: Format, records: Records
) -> dict[int, hashing.Sent]:
    has_body = pl.max_horizontal(col("body", "body_parts").str.len_bytes()) > len("null")
    rows = calls.select(col("row").filter(has_body & col("skip").is_null())).to_series().to_list()
    found = {
        row: hashing.Sent(body)
        for row in rows
        if (body := records.bodies.get(row)) and body.is_whole
    }
    if rows := [row for row in rows if row not in found]:
        for row, text in zip(rows, records.texts(pl.Series(rows)), strict=True):
            if sent := hashing.sent_in(format.body_in(members(text))):
                found[row] = sent
    return found


def with_contents(calls: pl.DataFrame, records: Records) -> pl.DataFrame:
    """Give the store the record of each call that has no id."""
    ids = calls["request_id"]
    has_none = ids.str.contains(NO_ID).fill_null(True)
    if not has_none.any():
        return calls
    places = has_none.arg_true()
    contents = records.contents(calls["row"].gather(places))
    index = (has_none.cum_sum() - 1).set(~has_none, None)
    return calls.with_columns(record=contents.gather(index))


def kept(calls: pl.DataFrame) -> Sequence[str]:
    return [name for name in calls.columns if name in habits.KEPT or name.startswith(DOUBT)]
