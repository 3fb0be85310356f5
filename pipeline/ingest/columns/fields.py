"""Parsed records to one row of logged fields for each call, by the formats' declarations."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import polars as pl

from ...config import Mapping
from ..formats.flat import KIND_OF, Format, run
from ..formats.stateful import Call
from ..formats.usage_names import AMOUNTS, INPUTS, ROLES, TEXTS
from ..paths import fold
from .layout import Wanted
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
    *("geo", "skip", "fault", "arn", "unknown_tokens", "unknown_name"),
    *("nested_id", "own_id", "aws_id"),
    *("day_first_shift", "is_day_first", "is_bare", "is_nested", "has_details"),
)
HELPER_KINDS = dict.fromkeys(("is_day_first", "is_bare", "is_nested", "has_details"), "truth")
HELPER_KINDS |= {"day_first_shift": "count"}


def kind_of(name: str) -> str:
    if name in ROLES or name.endswith("_tokens"):
        return "count"
    return "amount" if name in AMOUNTS else KIND_OF.get(name) or HELPER_KINDS.get(name, "text")


def wanted_by(formats: Sequence[Format]) -> Wanted:
    def paths(*names: str) -> list[str]:
        fields = (
            each.fields[name]
            for each in formats
            for name in names or each.fields
            if name in each.fields
        )
        return [fold(path) for field in fields for path in field]

    signs = [fold(path) for each in formats for paths in each.known_by for path in paths]
    return Wanted(
        leaves=signs + paths(),
        in_usage=partial(in_usage, formats),
        wholes=paths("tags"),
        streams=(fold(path) for each in formats for path in each.nested),
        bodies=paths("body"),
        body_parts=paths("body_parts"),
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
    absent = {*SHARED, *format.fields, *format.parts}.difference(calls.columns)
    is_camel = pl.col("is_camel").is_not_null() if "is_camel" in calls.columns else False
    calls = calls.with_columns(*map(unknown, absent), is_camel=is_camel, is_call=True)
    calls = run(calls, format.adjust)
    has_input = pl.coalesce(INPUTS).is_not_null()
    calls = calls.with_columns(
        format=pl.coalesce("format", pl.lit(format.name)),
        layer=pl.coalesce("layer", pl.lit(format.layer)),
        fault=pl.coalesce("fault", pl.when(~has_input).then(pl.lit(format.no_counts, pl.String))),
        is_call=pl.col("is_call") & (has_input | pl.lit(format.no_counts is not None)),
    )
    taken = calls[sorted({*SHARED, "is_camel", "row"})]
    return taken if calls["is_call"].all() else taken.filter(calls["is_call"])


@cache
def unknown(name: str) -> pl.Expr:
    return pl.lit(None, TYPES.get(kind_of(name), pl.String)).alias(name)
