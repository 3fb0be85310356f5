"""Parsed records to one row of logged fields for each call, by the formats' declarations."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from ...config import Mapping
from ..formats.flat import KIND_OF, Format
from ..formats.stateful import Call
from ..formats.usage_names import AMOUNTS, INPUTS, ROLES, TEXTS
from ..paths import fold
from .parsing import Wanted
from .times import NUMERIC_DATE, read_times
from .usage import in_usage, read_usage
from .values import Values, first_known

TYPES: dict[str, Any] = {"time": pl.Int64, "count": pl.Int64, "truth": pl.Boolean}
TYPES |= dict.fromkeys(("amount", "seconds", "with_unit"), pl.Float64)
UNITS = {"amount": 1, "seconds": 1000, "with_unit": None}
# What every format's rows have, null where the log does not say.
SHARED = (
    *(name for name in Call.__struct_fields__ if name not in ("usage", "line", "record")),
    *(*KIND_OF, *ROLES, *AMOUNTS, *TEXTS),
    *("geo", "skip", "fault", "usage_place", "unknown_tokens", "unknown_name"),
    *("day_first_shift", "is_day_first", "is_bare"),
)
HELPER_KINDS = {"is_day_first": "truth", "is_bare": "truth", "day_first_shift": "count"}


def kind_of(name: str) -> str:
    if name in ROLES or name.endswith("_tokens"):
        return "count"
    return "amount" if name in AMOUNTS else KIND_OF.get(name) or HELPER_KINDS.get(name, "text")


def wanted_by(formats: Sequence[Format]) -> Wanted:
    fields = [
        (name, path) for each in formats for name in each.fields for path in each.fields[name]
    ]
    signs = [path for each in formats for paths in each.known_by for path in paths]
    return Wanted(
        leaves=map(fold, [*signs, *(path for _, path in fields)]),
        wholes=(fold(path) for name, path in fields if name == "tags"),
        streams=(fold(path) for each in formats for path in each.streams),
        in_usage=partial(in_usage, formats),
    )


def logged_calls(
    values: Values, formats: Sequence[Format], mapping: Mapping
) -> Iterator[tuple[Format, pl.DataFrame]]:
    """Yield each format with the records that are its own. `row` numbers them in the batch."""
    is_left = pl.repeat(True, values.height, eager=True)
    for format in formats:
        is_own = is_left
        for paths, pattern in format.known_by.items():
            signs = values.first(paths, values.json)
            if signs is None:
                break
            is_own &= (
                signs.str.contains(pattern).fill_null(False) if pattern else signs.is_not_null()
            )
        else:
            if is_own.any():
                calls = fields_of(values.filter(is_own), format, mapping)
                yield format, adjusted(calls.with_columns(row=is_own.arg_true()), format)
                is_left &= ~is_own


def fields_of(values: Values, format: Format, mapping: Mapping) -> pl.DataFrame:
    columns = read_usage(values, format)
    faults = [columns["fault"]] if "fault" in columns else []
    for name, paths in format.fields.items():
        kind = kind_of(name)
        if name == "started_at":
            columns |= start_columns(values, format, mapping)
            continue
        parts = []
        for logged, column in values.at(paths):
            if kind == "count":
                column, fault = values.count(column, logged)
                faults += [] if fault is None else [fault]
            elif kind == "time":
                column = read_times(column, mapping.timezone, mapping.date_order == "day_first")
            elif kind in UNITS:
                column = values.amount(column, UNITS[kind])
            else:
                # An empty `preceded_by` says that nothing did.
                column = getattr(values, "json" if name == "preceded_by" else kind)(column)
            parts.append(column)
        if parts:
            columns[name] = first_known([*parts, *([columns[name]] if name in columns else [])])
    if faults:
        columns["fault"] = first_known(faults)
    if "date" in columns and "started_at" in columns:
        del columns["date"]
    return pl.DataFrame(columns or None, height=values.height)


def start_columns(values: Values, format: Format, mapping: Mapping) -> dict[str, pl.Series]:
    """Read the start. Whether 03/04 is in March is left to `habits`, with what the rest shows."""
    logged = [column for _, column in values.at(format.fields["started_at"])]
    if (dates := values.first(format.fields.get("date", ()), values.text)) is not None:
        date = pl.lit(dates)
        logged = [
            pl.select(
                pl.when(column.str.contains(r"^\d\d?:\d\d"))
                .then(date + " " + column)
                .otherwise(column)
            ).to_series()
            if column.dtype == pl.String
            else column
            for column in logged
        ]
        # A date alone is the mark of a daily sum.
        has_clock = date.str.contains(r"\d:\d\d|^\d{5}\.\d|^\d{10}")
        has_clock &= ~date.str.contains(r"[T ]0?0:00(:00(\.0+)?)?(Z|\+00(:00)?)?$")
        if (timed := pl.select(pl.when(has_clock).then(date)).to_series()).is_not_null().any():
            logged.append(timed)
    if not logged:
        return {}

    def read(day_first: bool) -> pl.Series:
        return first_known([read_times(each, mapping.timezone, day_first) for each in logged])

    columns = {"started_at": read(mapping.date_order == "day_first")}
    texts = [column for column in logged if column.dtype == pl.String]
    if (
        texts
        and mapping.date_order is None
        and (text := first_known(texts)).str.contains(NUMERIC_DATE).any()
    ):
        first, second = (text.str.extract(NUMERIC_DATE, group).cast(pl.Int8) for group in (1, 2))
        columns["day_first_shift"] = read(True) - columns["started_at"]
        is_telling = (first > 12) != (second > 12)
        columns["is_day_first"] = pl.select(pl.when(is_telling).then(first > 12)).to_series()
    return columns


def adjusted(calls: pl.DataFrame, format: Format) -> pl.DataFrame:
    """Complete a format's fields, apply what is particular to it, and keep the records it takes."""
    present = set(calls.columns)
    absent = {*SHARED, *format.fields, *format.parts} - present
    facts = ("is_camel", "has_details")
    rows = calls.with_columns(
        *(pl.lit(None, TYPES.get(kind_of(name), pl.String)).alias(name) for name in absent),
        *(
            (pl.col(name).is_not_null() if name in present else pl.lit(False)).alias(name)
            for name in facts
        ),
        is_call=True,
    )
    rows = format.adjust(rows)
    has_input = pl.coalesce(INPUTS).is_not_null()
    is_judged = has_input | pl.lit(format.no_counts is not None)
    rows = rows.with_columns(
        format=pl.coalesce("format", pl.lit(format.name)),
        layer=pl.coalesce("layer", pl.lit(format.layer)),
        fault=pl.coalesce("fault", pl.when(~has_input).then(pl.lit(format.no_counts, pl.String))),
        is_call=pl.col("is_call") & is_judged,
    )
    calls = rows.select(*{*SHARED, "is_camel", "row", "is_call"})
    return calls if calls["is_call"].all() else calls.filter("is_call")
