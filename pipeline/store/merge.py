"""How the copies of one call become one row.

Every rule takes the least or the greatest of the copies, in an order that looks only at values
which the merged row keeps. So neither the order of the copies nor the runs that brought them can
matter, and a store built night by night equals one built at once.
"""

from collections.abc import Collection
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ..schema import INPUT_COUNTS, PROVIDER_FIRST, RESTATED, Request, arrow_schema, columns
from .staging import widen, with_column


class Together(NamedTuple):
    """Columns that are taken from one copy: the first by `order`, then by their own values."""

    columns: tuple[str, ...]
    order: tuple[str, ...]


# Whether a copy is an earlier run's merged row, and whether its log has since changed or gone.
MARKS = ("is_stored", "is_outdated")
EVENTS = ("is_after_compaction", "preceded_by", "is_combined")
ORIGINAL_FIRST = "is_replay is true"
TOGETHER = {
    "counts": Together(
        INPUT_COUNTS,
        (
            "prompt_tokens = 0",
            f"not coalesce(contains(flag, '{RESTATED}'), false)",
            "cache_read_tokens is null",
            "cache_write_tokens is null",
            "coalesce(doubtful_tokens, 0) > 0",
            "-prompt_tokens",
            "-cache_read_tokens",
            "-cache_write_tokens",
            "flag is not null",
        ),
    ),
    "call": Together(
        ("provider", "model", "model_id", "layer", "format"),
        (
            ORIGINAL_FIRST,
            "model is null",
            f"list_position({list(PROVIDER_FIRST)}, layer)",
        ),
    ),
    "thread": Together(
        ("session_id", "agent_id"),
        (ORIGINAL_FIRST, "session_id is null", "agent_id is not null"),
    ),
    "prefix": Together(("prefix_id", "prefix_tokens"), (ORIGINAL_FIRST,)),
    # A tracer's name for its service says least about who made the call.
    **{
        name: Together((name,), (ORIGINAL_FIRST, f'"{name}" is null', "(layer = 'trace') is true"))
        for name in ("workload", "team", "user")
    },
    "miss": Together(("miss_reason", "missed_tokens"), ()),
    # The prompt goes with its place, so that `explain` finds the body there.
    "place": Together(
        ("source", "line", "prompt", "mapping"), (ORIGINAL_FIRST, "prompt is null", "is_outdated")
    ),
}

# Each log's copies merge first, to tell whether the row says more than its own log does.
MERGE = """
with counted as (
    select *, count(*) over (partition by request_id, source, is_stored) as copies from sighted
),

within_logs as (
    select request_id, is_stored, min(is_outdated) as is_outdated, {aggregates}
    from counted where copies > 1
    group by request_id, source, is_stored
),

readings as (
    select request_id, is_outdated, {results} from within_logs
    union all by name
    select * from counted where copies = 1
),

across_logs as (
    select
        request_id,
        list({reading}) filter (is_combined is not true and not is_outdated) as readings,
        {aggregates}
    from readings
    group by request_id
)

select * replace (if(list_contains(readings, {reading}), null, true) as is_combined)
from (select request_id, readings, {results} from across_logs)
"""


def merge_copies(connection: duckdb.DuckDBPyConnection, copies: pa.Table) -> pa.Table:
    """Return one row per call. `copies` has request columns and the MARKS."""
    if len(copies["request_id"].unique()) == len(copies):
        return copies.drop_columns(list(MARKS))
    present = {*copies.column_names, "is_combined"}.difference(MARKS)
    schema = arrow_schema(Request)
    copies = widen(copies, pa.schema([*schema, *map(copies.schema.field, MARKS)]))
    # Block hashes are bulky, so SQL sees a prompt only as the number of the row that has it.
    prompts = copies["prompt"]
    row_numbers = pc.if_else(prompts.is_valid(), pa.arange(0, len(copies)), None)
    connection.register("sighted", with_column(copies, "prompt", row_numbers))
    merged = connection.sql(_merge_sql(present)).to_arrow_table()
    if "prompt" in present:
        merged = with_column(merged, "prompt", prompts.take(merged["prompt"]))
    return widen(merged, pa.schema(each for each in schema if each.name in present))


def _merge_sql(present: set[str]) -> str:
    aggregates = {}
    results: dict[str, str] = {}
    for group, together in TOGETHER.items():
        names = [name for name in together.columns if name in present]
        if names:
            aggregates[group] = f"min({_ranked(together.order, names)})"
            results |= {name: f'"{group}"."{name}"' for name in names}
    for name in sorted(present - {"request_id", *results}):
        aggregates[name] = _rule(name, has_replays="is_replay" in present)
        results[name] = f'"{name}"'
    values = sorted(present - {"line", "prompt", "mapping", "is_combined"})
    return MERGE.format(
        reading="hash({})".format(", ".join(f'"{name}"' for name in values)),
        aggregates=", ".join(f'{sql} as "{name}"' for name, sql in aggregates.items()),
        results=", ".join(f'{sql} as "{name}"' for name, sql in results.items()),
    )


def _rule(name: str, has_replays: bool) -> str:
    """Return the aggregate for a column that stands alone."""
    # A stream's counters only grow, and a copy that saw an event beats one that saw none.
    if columns(Request)[name].sql_type in ("bigint", "double") or name in EVENTS:
        return f'max("{name}")'
    if has_replays:
        return f'min({_ranked([ORIGINAL_FIRST], [name])})."{name}"'
    return f'min("{name}")'


def _ranked(order: Collection[str], names: Collection[str]) -> str:
    """Return a struct that sorts by `order` and then by the named columns, nulls last."""
    ranks = [f"rank_{index} := ({term})" for index, term in enumerate(order)]
    values = [f'"{name}" := "{name}"' for name in names]
    return f"struct_pack({', '.join(ranks + values)})"
