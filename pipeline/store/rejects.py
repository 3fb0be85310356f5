"""Keeps the rejects in step with the logs."""

from collections.abc import Callable, Collection
from itertools import chain
from pathlib import Path

import duckdb
import pyarrow as pa

from ..schema import Reject, arrow_schema
from . import Snapshot, Store, new_name
from .engine import as_patterns
from .staging import Chunk, stream

UPDATE = """
copy (
    select source, line, reason from stored_rejects
    where
        source not in (select source from read_again)
        -- A log that was renamed or compressed brings its rejects along under the new name.
        and not (
            source in (select source from gone)
            and (line, reason) in (select (line, reason) from new_rejects)
        )
    union all
    select source, line, reason from new_rejects
) to $target (format parquet, compression zstd)
"""


def update_rejects(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    snapshot: Snapshot,
    chunks: list[Chunk],
    unreadable: dict[str, str],
    read: Collection[str],
    is_outdated: Callable[[str], bool],
) -> list[str]:
    """Return the reject files of a state in which the sources just `read` have these rejects."""
    schema = arrow_schema(Reject)
    if snapshot.reject_files:
        paths = as_patterns(store.fetch(snapshot.reject_files))
        stored = connection.read_parquet(paths, hive_partitioning=False)
    else:
        stored = connection.from_arrow(schema.empty_table())
    stored.create_view("stored_rejects")
    sources = [name for (name,) in stored.select("source").distinct().fetchall()]
    read_again = [source for source in sources if source in read]
    if not chunks and not unreadable and not read_again:
        return snapshot.reject_files

    for table, names in ("read_again", read_again), ("gone", list(filter(is_outdated, sources))):
        connection.register(table, pa.table({"source": pa.array(names, pa.string())}))
    whole_files = pa.Table.from_pylist(
        [{"source": name, "line": 0, "reason": why} for name, why in unreadable.items()], schema
    )
    tables = chain([whole_files], (chunk.read() for chunk in chunks))
    connection.register("staged_rejects", stream(schema, tables))
    connection.execute("create or replace table new_rejects as select * from staged_rejects")

    def write(draft: Path) -> None:
        connection.execute(UPDATE, {"target": str(draft)})

    name = new_name("rejects", "parquet")
    store.put(name, write)
    return [name]
