"""Writes a derived table a range of calls at a time.

A chain of wide joins cannot spill far enough for a day much larger than the memory limit.
"""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from .files import GROUP_ROWS


def cut_slices(connection: duckdb.DuckDBPyConnection, rows: int) -> list[str]:
    """Return conditions on `call_id` that share out the batch, at most `rows` calls to each."""
    # The low bits number the calls through the whole batch, so the ranges cannot overlap.
    ranges = connection.execute(f"""
        select min(call_id), max(call_id) from calls group by call_id % ids_per_day() // {rows}
    """).fetchall()
    slices = [f"call_id between {first} and {last}" for first, last in sorted(ranges)]
    untimed = connection.execute("from batch_requests where started_at is null limit 1").fetchall()
    return [*slices, "call_id is null"] if untimed else slices


def write_in_slices(
    connection: duckdb.DuckDBPyConnection, query: str, path: Path, slices: Sequence[str]
) -> None:
    import pyarrow.parquet as pq

    # DuckDB cannot add to a Parquet file.
    schema = connection.sql(f"{query} limit 0").to_arrow_table().schema
    with pq.ParquetWriter(path, schema, dictionary_pagesize_limit=1 << 16) as parquet:
        for condition in slices:
            connection.execute(f"create or replace temp macro in_slice(call_id) as {condition}")
            for batch in connection.sql(query).to_arrow_reader(GROUP_ROWS):
                parquet.write_batch(batch)
