"""Counted calls on their way to the store: at once, or when `habits` has settled them."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl
import pyarrow as pa

from ...schema import Request, arrow_schema
from ..outcome import Outcome
from . import habits

# Takes a table and its kind: requests, rejects, spans, or the open rows and evidence of `habits`.
Keep = Callable[[pa.Table, str], None]


def keep_calls(calls: pl.DataFrame, outcome: Outcome, keep: Keep) -> None:
    seen = habits.evidence(calls)
    keep(seen.to_arrow(), "evidence")
    is_open = habits.is_open(calls, seen)
    calls = habits.kept(calls)
    if is_open.any():
        keep(calls.filter(is_open).to_arrow(), "open")
        calls = calls.filter(~is_open)
    keep_requests(calls, outcome, keep)


def keep_requests(calls: pl.DataFrame, outcome: Outcome, keep: Keep) -> None:
    if len(calls):
        rows = habits.finish(calls)
        if "flag" in rows.columns:
            outcome.flagged.update(dict(rows["flag"].drop_nulls().value_counts().rows()))
        keep(as_stored(rows), "requests")


def as_stored(rows: pl.DataFrame) -> pa.Table:
    """Give the prompts the store's types, where polars has only its own kind of list."""
    table = rows.to_arrow(compat_level=pl.CompatLevel.newest())
    if "prompt" in rows.columns:
        prompts = rows["prompt"].to_arrow().cast(arrow_schema(Request).field("prompt").type)
        table = table.drop_columns("prompt").append_column("prompt", prompts)
    return table


def keep_settled(
    evidence: Sequence[pa.Table], held: Iterable[pa.Table], outcome: Outcome, keep: Keep
) -> None:
    """Hand on the open rows of a run, now that all its evidence is in."""
    found = habits.habits_of(pl.concat(map(pl.DataFrame, evidence)))
    for table in held:
        calls = habits.settle(pl.DataFrame(table), *found)
        undated = calls.filter("is_undated")["source"]
        outcome.errors |= dict.fromkeys(undated.unique(), habits.AMBIGUOUS_DATES)
        outcome.records -= len(undated)
        outcome.calls -= len(undated)
        keep_requests(calls.filter(~pl.col("is_undated")), outcome, keep)
