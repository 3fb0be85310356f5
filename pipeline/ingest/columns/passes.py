"""One pass over a batch of records: from the formats' fields to rows, skips and rejects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from ...config import Mapping
from ..formats.flat import Format
from ..formats.flat_formats import CALLS, flat_formats
from ..ids import NO_ID
from ..mapping import checked_paths
from ..paths import fold
from . import context, habits, hashing
from .counting import DOUBT, count
from .fields import logged_calls, wanted_by
from .heap import Heap, Records
from .iterations import with_iterations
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


class Passes:
    """The formats under one mapping."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self.paths = {
            name: path.replace("[*]", "[0]") for name, path in checked_paths(mapping).items()
        }
        self.formats = flat_formats(self.paths)
        self.wanted = wanted_by(self.formats)
        bodies = {
            fold(path)
            for format in self.formats
            for name in ("body", "body_parts")
            for path in format.fields.get(name, ())
        }
        self.new_heap = partial(Heap, self.wanted, bodies)
        self.new_heap_of_calls = partial(Heap, wanted_by([CALLS]), set())
        # The names whose mapped path some record has.
        self.found: set[str] = set()

    def count(
        self, records: Records, are_calls: bool, holds_responses: Callable[[bytes], bool] | None
    ) -> Counted:
        values, places = records.values(), records.places().with_row_index("row")
        self.note_found(values)
        requests = dict(records.requests) if isinstance(records, Heap) else {}
        frames = []
        for format, calls in logged_calls(
            values, [CALLS] if are_calls else self.formats, self.mapping
        ):
            if holds_responses and isinstance(records, Heap):
                calls = without_totals(calls, records, holds_responses)
            requests |= logged_requests(calls, format, records)
            frames.append(calls.select(sorted(calls.columns)))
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
        calls = context.with_charges(context.with_times(calls, self.mapping))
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


def without_totals(
    calls: pl.DataFrame, heap: Heap, holds_responses: Callable[[bytes], bool]
) -> pl.DataFrame:
    """Leave out a bare usage that only restates the responses deeper in its record."""
    rows = calls.filter("is_bare")["row"] if calls["is_bare"].any() else calls["row"].clear()
    if rows.is_empty():
        return calls
    mentions = heap.column(rows).cast(pl.String, strict=False).str.count_matches('sage"|set aside')
    rows = rows.filter(mentions > 1)
    totals = rows.filter(pl.Series(list(map(holds_responses, heap.texts(rows))), dtype=pl.Boolean))
    return calls.filter(~col("row").is_in(totals.implode())) if len(totals) else calls


def logged_requests(
    calls: pl.DataFrame, format: Format, records: Records
) -> dict[int, hashing.Sent]:
    has_body = pl.max_horizontal(col("body", "body_parts").str.len_bytes()) > len("null")
    rows = calls.select(col("row").filter(has_body & col("skip").is_null())).to_series()
    if rows.is_empty():
        return {}
    found = (hashing.sent_in(format.body_in(parts)) for parts in records.parts(rows))
    return {row: sent for row, sent in zip(rows.to_list(), found, strict=True) if sent}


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
