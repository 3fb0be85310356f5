"""Writes and reads the Parquet files that hold requests."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ..schema import Request, arrow_schema, columns
from . import Store, new_name
from .engine import as_patterns
from .manifest import RequestFile
from .staging import widen

GROUP_ROWS = 122_880  # DuckDB's own unit of work
GROUP_BYTES = 48 << 20
LABELS = [
    name
    for name, column in columns(Request).items()
    if column.sql_type == "varchar" and name != "request_id"
]
# Differences are quicker to write than compressed numbers, and several times as quick to read.
ENCODINGS = {
    name: "DELTA_BINARY_PACKED"
    for name, column in columns(Request).items()
    if column.sql_type in ("bigint", "timestamp")
}
SUMMARY = """
select
    sum(requests),
    min(first_at),
    max(last_at),
    list_sort(list(distinct (provider, model, geo, tier))),
    list_sort(list(distinct layer)),
    list_sort(list(distinct workload))
from (
    select
        file_index, provider, model, geo, tier, layer, workload,
        count(*) as requests, min(started_at) as first_at, max(started_at) as last_at
    from read_parquet(?, hive_partitioning = false)
    group by all
)
group by file_index
order by file_index
"""


def read_file(store: Store, file: RequestFile) -> Iterator[pa.Table]:
    """Yield a stored file's row groups, without the columns that are all null."""
    [path] = store.fetch([file.name])
    with pq.ParquetFile(path) as parquet:
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group, file.columns, use_threads=False)


def write_file(store: Store, day: str, tables: Iterable[pa.Table]) -> tuple[str, list[str]]:
    """Write one day's rows with the whole schema. Return the name and the columns with values."""
    schema = arrow_schema(Request)
    filled: set[str] = set()

    def write(draft: Path) -> None:
        with pq.ParquetWriter(
            draft,
            schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=LABELS,
            column_encoding=ENCODINGS,
            write_statistics=["started_at"],
            write_batch_size=8192,
        ) as parquet:
            for group in _row_groups(tables):
                filled.update(group.column_names)
                parquet.write_table(widen(group, schema), row_group_size=2 * GROUP_ROWS)

    name = new_name(f"requests/day={day}", "parquet")
    store.put(name, write)
    return name, [column for column in schema.names if column in filled]


def describe_files(
    connection: duckdb.DuckDBPyConnection, store: Store, written: list[tuple[str, str, list[str]]]
) -> list[RequestFile]:
    """Return the manifest's entries for files given as (day, name, columns)."""
    if not written:
        return []
    paths = as_patterns(store.fetch([name for _, name, _ in written]))
    summaries = connection.execute(SUMMARY, [paths]).fetchall()
    return [
        RequestFile(name, day, rows, first_at, last_at, filled, *labels)
        for (day, name, filled), (rows, first_at, last_at, *labels) in zip(
            written, summaries, strict=True
        )
    ]


def logs_in(
    connection: duckdb.DuckDBPyConnection, store: Store, files: list[RequestFile]
) -> list[set[tuple[str, str | None]]]:
    """Return the sources and mappings of each file's rows."""
    logs: list[set[tuple[str, str | None]]] = [set() for _ in files]
    if files:
        query = "select distinct file_index, source, mapping from read_parquet(?)"
        paths = as_patterns(store.fetch(file.name for file in files))
        for index, source, mapping in connection.execute(query, [paths]).fetchall():
            logs[index].add((source, mapping))
    return logs


def checksums(
    connection: duckdb.DuckDBPyConnection, store: Store, files: list[RequestFile]
) -> dict[str, int]:
    """Return, by name, the sum of the hashes of each file's rows."""
    if not files:
        return {}
    filled = ", ".join({f'"{column}"' for file in files for column in file.columns})
    found = connection.execute(
        f"select file_index, sum(hash(hash({filled}))) from read_parquet(?) group by file_index",
        [as_patterns(store.fetch([file.name for file in files]))],
    )
    return {files[index].name: checksum for index, checksum in found.fetchall()}


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if "prompt" in table.column_names:  # the one column that can be bulky
            size += table["prompt"].nbytes
        if rows >= GROUP_ROWS or size >= GROUP_BYTES:
            yield pa.concat_tables(waiting, promote_options="default")
            waiting, rows, size = [], 0, 0
    if rows:
        yield pa.concat_tables(waiting, promote_options="default")
