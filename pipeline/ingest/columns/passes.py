"""One pass over a batch of records: from the formats' fields to rows, skips and rejects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import polars as pl

from ...config import Mapping
from ..formats.flat import Format
from ..formats.flat_formats import CALLS, flat_formats
from ..formats.strangers import responses_beside
from ..ids import NO_ID
from ..mapping import IGNORE
from ..paths import fold, members
from . import context, habits, hashing
from .counting import count
from .fields import logged_calls, wanted_by
from .iterations import with_iterations
from .parsing import Parser
from .piles import Pile
from .values import Values

col = pl.col
IDS = ("nested_id", "own_id", "aws_id")


@dataclass
class Counted:
    """What became of a batch."""

    # The `row`, `file` and `line` of the records that no flat format takes.
    left: pl.DataFrame
    # The folded paths that have a value in some record.
    paths: set[str]
    requests: dict[int, hashing.Sent]
    # The file, line and record that hold further responses, and those.
    deeper: list[tuple[int, int, bytes, list[bytes]]] = field(default_factory=list)
    skips: list[tuple[Any, ...]] = field(default_factory=list)
    rejects: list[tuple[Any, ...]] = field(default_factory=list)
    calls: pl.DataFrame = field(default_factory=pl.DataFrame)


class Passes:
    """Passes by some formats."""

    def __init__(self, formats: Sequence[Format]) -> None:
        self.formats = formats
        self.wanted = wanted_by(formats)

    def count(
        self, records: Pile, mapping: Mapping, source_of: Callable[[int], str] | None = None
    ) -> Counted:
        """With `source_of`, which names a file by its number, look inside the records too."""
        places, parser = records.places(), Parser(self.wanted)
        records.fill(parser)
        ignored = tuple(f".{fold(name)}" for name in mapping.fields.get(IGNORE, "").split(","))
        columns = {
            path: each for path, each in parser.columns.items() if not f".{path}".endswith(ignored)
        }
        values = Values(columns, len(places), records.delimiter)
        counted = Counted(places, set(values.columns), records.requests)
        frames = []
        for format, calls in logged_calls(values, self.formats, mapping):
            if source_of and not format.known_by:
                calls = with_deeper_calls(calls, records, counted, source_of)
            counted.requests |= logged_requests(calls, format, records)
            frames.append(calls)
        if not any(map(len, frames)):
            return counted
        calls = pl.concat(frames, how="vertical_relaxed").sort("row") if frames[1:] else frames[0]
        is_taken = pl.repeat(False, len(places), eager=True).scatter(calls["row"], True)
        counted.left = places.filter(~is_taken)
        calls, counted.skips = without(calls.hstack(places.drop("row").filter(is_taken)), "skip")
        if calls.is_empty():
            return counted
        requests = counted.requests
        calls = with_iterations(hashing.with_requests(calls, requests) if requests else calls)
        calls, counted.rejects = without(count(context.with_models(calls)), "fault")
        if calls.is_empty():
            return counted
        calls = context.with_context(calls, time_is_end=mapping.time_is == "end")
        if requests or calls["block_hashes"].is_not_null().any():
            calls = hashing.with_prompts(calls, requests)
        counted.calls = habits.with_keys(with_contents(calls, records))
        return counted


@lru_cache(maxsize=8)
def flat_passes(paths: tuple[tuple[str, str], ...]) -> Passes:
    return Passes(flat_formats({name: path.replace("[*]", "[0]") for name, path in paths}))


@cache
def call_passes() -> Passes:
    """For the calls that stateful formats hand over."""
    return Passes([CALLS])


def without(calls: pl.DataFrame, reason: str) -> tuple[pl.DataFrame, list[tuple[Any, ...]]]:
    """Return the calls that have no such reason, and the file, line and reason of the others."""
    has_reason = calls[reason].is_not_null()
    if not has_reason.any():
        return calls, []
    return calls.filter(~has_reason), calls["file", "line", reason].filter(has_reason).rows()


def with_deeper_calls(
    calls: pl.DataFrame, records: Pile, counted: Counted, source_of: Callable[[int], str]
) -> pl.DataFrame:
    """Note other responses in a call's record. A bare usage only restates them, and is left out."""
    has_more = col("row").is_in(list(records.aside.have_more)) | col("items").str.contains(
        '"usage"'
    )
    suspects = calls["row", "items", "is_bare", *IDS].filter(has_more)
    suspects = suspects.with_columns(ids=pl.concat_str(IDS, separator=" ", ignore_nulls=True))
    places, totals = counted.left[suspects["row"]], []
    for (row, file, line), text, is_bare, own_ids in zip(
        places.rows(),
        records.texts(suspects["row"]),
        suspects["is_bare"],
        suspects["ids"],
        strict=True,
    ):
        if others := responses_beside(text, own_ids.encode(), source_of(file)):
            if is_bare:
                totals.append(row)
            else:
                counted.deeper.append((file, line, text, others))
    return calls.filter(~col("row").is_in(totals)) if totals else calls


def logged_requests(calls: pl.DataFrame, format: Format, records: Pile) -> dict[int, hashing.Sent]:
    has_body = pl.max_horizontal(col("body", "body_parts").str.len_bytes()) > len("null")
    rows = calls.select(col("row").filter(has_body & col("skip").is_null())).to_series().to_list()
    found = {
        row: hashing.Sent(body)
        for row in rows
        if (body := records.aside.bodies.get(row)) and body.is_whole
    }
    if rows := [row for row in rows if row not in found]:
        for row, text in zip(rows, records.texts(pl.Series(rows)), strict=True):
            if sent := hashing.sent_in(format.body_in(members(text))):
                found[row] = sent
    return found


def with_contents(calls: pl.DataFrame, records: Pile) -> pl.DataFrame:
    """Give the store the record of each call that has no id."""
    ids = calls["request_id"]
    has_none = ids.str.contains(NO_ID).fill_null(True)
    if not has_none.any():
        return calls
    places = has_none.arg_true()
    contents = records.contents(calls["row"].gather(places))
    index = (has_none.cum_sum() - 1).set(~has_none, None)
    return calls.with_columns(record=contents.gather(index))
