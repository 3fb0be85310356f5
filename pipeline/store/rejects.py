"""Keeps the rejects in step with the logs."""

from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain

import duckdb
import pyarrow as pa

from ..schema import Reject, arrow_schema
from . import DamagedFileError, Snapshot, Store, new_name
from .door import admit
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
) to ? (format parquet, compression zstd)
"""
COUNT_KNOWN = """
select count(*) from new_rejects
where line > 0 and (text_hash(source), line, reason) in (
    select (new_log, line, reason) from stored_rejects join editions on text_hash(source) = old_log
)
"""


def update_rejects(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    snapshot: Snapshot,
    chunks: list[Chunk],
    unreadable: dict[str, str],
    read: Collection[str],
    is_outdated: Callable[[str], bool],
    editions: list[tuple[int, int]],
) -> tuple[list[str], int]:
    """Return the reject files of a state in which the sources just `read` have these rejects.

    With them comes the number that earlier `editions` of those logs had too.
    """
    if not chunks and not unreadable and not snapshot.reject_files:
        return [], 0
    schema = arrow_schema(Reject)
    paths = []
    with suppress(DamagedFileError):  # they come back when their logs are next read
        paths = as_patterns(store.fetch(snapshot.reject_files))
    empty = connection.from_arrow(schema.empty_table())
    stored = connection.read_parquet(paths, hive_partitioning=False) if paths else empty
    stored.create_view("stored_rejects")
    sources = [name for (name,) in stored.select("source").distinct().fetchall()]
    read_again = [source for source in sources if source in read]
    if not chunks and not unreadable and not read_again:
        return snapshot.reject_files if paths else [], 0

    for table, names in ("read_again", read_again), ("gone", list(filter(is_outdated, sources))):
        connection.register(table, pa.table({"source": pa.array(names, pa.string())}))
    logs = [pa.array([pair[side] for pair in editions], pa.uint64()) for side in (0, 1)]
    connection.register("editions", pa.table(logs, ["old_log", "new_log"]))
    whole_files = pa.Table.from_pylist(
        [{"source": name, "line": 0, "reason": why} for name, why in unreadable.items()], schema
    )
    tables = chain([admit(whole_files)], (chunk.read() for chunk in chunks))
    connection.register("staged_rejects", stream(schema, tables))
    connection.execute("create or replace table new_rejects as select * from staged_rejects")
    name = new_name("rejects", "parquet")
    store.put(name, lambda draft: connection.execute(UPDATE, [str(draft)]))
    return [name], connection.execute(COUNT_KNOWN).fetchall()[0][0]
