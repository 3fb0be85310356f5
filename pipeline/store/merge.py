"""How the copies of one call become one row.

Every rule takes the least or the greatest of the copies, in an order that looks only at values
which the merged row keeps. So neither the order of the copies nor the runs that brought them can
matter, and a store built night by night equals one built at once.
"""

from collections.abc import Collection
from typing import NamedTuple

import duckdb
import pyarrow as pa

from ..schema import Request, arrow_schema, columns
from .staging import widen

# A record with no id arrives as this prefix and 32 hex digits of its content's hash.
DERIVED = "derived-"
# What all the copies of a call, and all occurrences of an id-less record, have in common.
COPY_KEY = f"""hash(
    case when request_id ^@ '{DERIVED}' then request_id[:{len(DERIVED) + 32}] else request_id end
)"""


class Together(NamedTuple):
    """Columns that are taken from one copy: the first by `order`, then by their own values."""

    columns: tuple[str, ...]
    order: tuple[str, ...]


ORIGINAL_FIRST = "is_replay is true"
SOURCE = Together(("source", "line"), (ORIGINAL_FIRST, "prompt is null", "is_outdated"))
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
    "place": SOURCE,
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
with numbered as (
    select * from copies
    where is_stored or not request_id ^@ '{derived}'
    union all by name
    -- Equal records in one file are separate calls. The same file delivered again adds none.
    select * replace (
        request_id || coalesce(
            '-' || nullif(row_number() over (partition by source, request_id order by line), 1), ''
        ) as request_id
    )
    from copies
    where not is_stored and request_id ^@ '{derived}'
),

candidates as (
    select *, is_stored and source in (select source from outdated) as is_outdated
    from numbered
    where not (
        is_stored
        and source in (select source from misread)
        and request_id in (select request_id from numbered where not is_stored)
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
    connection.register("copies", widen(copies, schema))
    for name, sources in ("outdated", outdated), ("misread", misread):
        connection.register(name, pa.table({"source": pa.array(sources, pa.string())}))
    merged = connection.sql(_merge_sql(present)).to_arrow_table()
    return merged.cast(_schema_of(present))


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
        derived=DERIVED,
        aggregates=", ".join(f'{sql} as "{name}"' for name, sql in aggregates.items()),
        results=", ".join(
            f'{results[name]} as "{name}"' for name in columns(Request) if name in present
        ),
    )


def _rule(name: str, has_replays: bool) -> str:
    """Return the aggregate for a column that stands alone."""
    if name == "prompt":
        # From the copy whose place is kept, so that `explain` finds the body there.
        return f"arg_min_null(prompt, {_ranked(SOURCE.order, SOURCE.columns)})"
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
