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

from ..schema import RESTATED, Request, arrow_schema, columns
from .staging import widen


class Together(NamedTuple):
    """Columns that are taken from one copy: the first by `order`, then by their own values."""

    columns: tuple[str, ...]
    order: tuple[str, ...]


ORIGINAL_FIRST = "is_replay is true"
TOGETHER = {
    "counts": Together(
        (
            "prompt_tokens",
            "uncached_tokens",
            "cache_read_tokens",
            "cache_write_tokens",
            "write_1h_tokens",
            "write_5m_tokens",
            "write_12h_tokens",
            "write_30m_tokens",
            "context_tokens",
            "flag",
        ),
        (
            "prompt_tokens = 0",
            f"not coalesce(contains(flag, '{RESTATED}'), false)",
            "cache_read_tokens is null",
            "cache_write_tokens is null",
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
            "list_position(['provider', 'gateway', 'application', 'agent', 'trace'], layer)",
        ),
    ),
    "thread": Together(
        ("session_id", "agent_id"),
        (ORIGINAL_FIRST, "session_id is null", "agent_id is not null"),
    ),
    "prefix": Together(("prefix_id", "prefix_tokens"), (ORIGINAL_FIRST,)),
    "miss": Together(("miss_reason", "missed_tokens"), ()),
    # The prompt goes with its place, so that `explain` finds the body there.
    "place": Together(
        ("source", "line", "prompt"), (ORIGINAL_FIRST, "prompt is null", "is_outdated")
    ),
}
# The orders above name these, so they must be there even when no copy has a value.
ORDER_COLUMNS = {
    "prompt_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "flag",
    "model",
    "layer",
    "session_id",
    "agent_id",
    "is_replay",
    "source",
    "line",
    "prompt",
}

MERGE = """
with candidates as (
    select *, is_stored and source in (select source from outdated) as is_outdated
    from copies
    where not (
        is_stored
        and source in (select source from misread)
        and request_id in (select request_id from copies where not is_stored)
    )
),

winners as (
    select request_id, {aggregates}
    from candidates
    group by request_id
)

select {results} from winners
"""


def merge_copies(
    connection: duckdb.DuckDBPyConnection,
    copies: pa.Table,
    outdated: Collection[str],
    misread: Collection[str],
) -> pa.Table:
    """Return one row per call. `copies` has request columns and `is_stored`.

    A stored row gives up its place in an `outdated` source, one that has changed or gone, to a new
    copy. One from a `misread` source gives up everything.
    """
    present = set(copies.column_names) - {"is_stored"}
    schema = _schema_of(present | ORDER_COLUMNS).append(pa.field("is_stored", pa.bool_()))
    copies = widen(copies, schema)
    # Block hashes are bulky, so SQL sees a prompt only as the number of the row that has it.
    prompts = copies["prompt"]
    row_numbers = pc.if_else(prompts.is_valid(), pa.arange(0, len(copies)), None)
    connection.register(
        "copies", copies.drop_columns("prompt").append_column("prompt", row_numbers)
    )
    for name, sources in ("outdated", outdated), ("misread", misread):
        connection.register(name, pa.table({"source": pa.array(sources, pa.string())}))
    merged = connection.sql(_merge_sql(present)).to_arrow_table()
    if "prompt" in present:
        merged = merged.drop_columns("prompt").append_column(
            "prompt", prompts.take(merged["prompt"])
        )
    return widen(merged, _schema_of(present))


def _schema_of(names: set[str]) -> pa.Schema:
    return pa.schema(column for column in arrow_schema(Request) if column.name in names)


def _merge_sql(present: set[str]) -> str:
    aggregates = {}
    results = {"request_id": "request_id"}
    for group, together in TOGETHER.items():
        names = [name for name in together.columns if name in present]
        if names:
            aggregates[group] = f"min({_ranked(together.order, names)})"
            results |= {name: f'"{group}"."{name}"' for name in names}
    for name in sorted(present - results.keys()):
        aggregates[name] = _rule(name, has_replays="is_replay" in present)
        results[name] = f'"{name}"'
    return MERGE.format(
        aggregates=", ".join(f'{sql} as "{name}"' for name, sql in aggregates.items()),
        results=", ".join(f'{sql} as "{name}"' for name, sql in results.items()),
    )


def _rule(name: str, has_replays: bool) -> str:
    """Return the aggregate for a column that stands alone."""
    if columns(Request)[name].sql_type in ("bigint", "double") or name == "is_after_compaction":
        return f'max("{name}")'  # a stream's counters only grow
    if has_replays:
        return f'min({_ranked([ORIGINAL_FIRST], [name])})."{name}"'
    return f'min("{name}")'


def _ranked(order: Collection[str], names: Collection[str]) -> str:
    """Return a struct that sorts by `order` and then by the named columns, nulls last."""
    ranks = [f"rank_{index} := ({term})" for index, term in enumerate(order)]
    values = [f'"{name}" := "{name}"' for name in names]
    return f"struct_pack({', '.join(ranks + values)})"
