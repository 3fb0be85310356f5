"""Rows on their way into the store, as Arrow files that are quick to write and to slice."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..schema import DERIVED_ID
from .door import admit, with_ids
from .manifest import UNTIMED


@dataclass
class Chunk:
    """One staged table, in order of day. It lacks the columns that are all null."""

    path: Path
    rows: int
    columns: list[str]
    days: dict[str, range] = field(default_factory=dict)
    # Lines before the piece of a split file that the rows came from.
    lines_before: int = 0
    has_derived_ids: bool = False
    # By source, the line of its last row.
    last_lines: dict[str, int] = field(default_factory=dict)
    # The `mapping` of new rows.
    mapping: str | None = None
    kind: str = ""

    def read(self, positions: pa.Array | None = None) -> pa.Table:
        with pa.memory_map(str(self.path)) as mapped:
            table = pa.ipc.open_stream(mapped).read_all()
        if positions is not None:
            table = table.take(positions)
        if self.lines_before and "line" in table.column_names:
            table = with_column(table, "line", pc.add(table["line"], self.lines_before))
        if self.mapping:
            table = table.append_column("mapping", pa.repeat(self.mapping, len(table)))
        return table

    def extend_ids(self, positions: pa.ChunkedArray, suffixes: pa.ChunkedArray) -> None:
        table = pa.ipc.open_stream(pa.memory_map(str(self.path))).read_all()
        suffixes = pc.scatter(suffixes, positions, max_index=self.rows - 1).fill_null("")
        ids = pc.binary_join_element_wise(table["request_id"], suffixes, "")
        self.path = _write(with_column(table, "request_id", ids), self.path.parent).path

    def located(self, number: int) -> pa.Table:
        """Return the rows, each with the `address` that it has if this is chunk `number`."""
        first = number << 32
        return self.read().append_column("address", pa.arange(first, first + self.rows))


def stage(table: pa.Table, folder: Path, kind: str = "") -> Chunk:
    """Write a table from the logs."""
    return _write(admit(table), folder, kind)


def _write(table: pa.Table, folder: Path, kind: str = "") -> Chunk:
    path = folder / f"{os.urandom(12).hex()}.arrow"
    with pa.ipc.new_stream(str(path), table.schema) as file:
        file.write_table(table)
    return Chunk(path, len(table), table.column_names, kind=kind)


def stage_requests(table: pa.Table, folder: Path) -> Chunk:
    """Write requests from the logs."""
    table = admit(with_ids(without_empty_columns(table)))
    chunk = stage_admitted(table, folder)
    chunk.has_derived_ids = bool(pc.any(pc.starts_with(table["request_id"], DERIVED_ID)).as_py())
    return chunk


def stage_admitted(table: pa.Table, folder: Path) -> Chunk:
    """Write requests that have passed the door, so that each day's are one slice."""
    table = without_empty_columns(table)
    sources = pc.run_end_encode(table["source"].combine_chunks())
    lines = table["line"].take(pc.subtract(sources.run_ends, 1))
    last_lines = dict(sorted(zip(sources.values.to_pylist(), lines.to_pylist(), strict=True)))
    if "started_at" in table.column_names:
        dates = table["started_at"].cast(pa.date32()).combine_chunks()
    else:
        dates = pa.nulls(len(table), pa.date32())
    runs = pc.run_end_encode(dates)
    if len(runs.values) > len(runs.values.unique()):
        order = pc.sort_indices(dates)
        table, runs = table.take(order), pc.run_end_encode(dates.take(order))
    chunk = _write(table, folder)
    chunk.last_lines = last_lines
    start = 0
    for date, stop in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
        chunk.days[date.isoformat() if date else UNTIMED] = range(start, stop)
        start = stop
    return chunk


def without_empty_columns(table: pa.Table) -> pa.Table:
    return table.select(
        [name for name in table.column_names if table[name].null_count < len(table)]
    )


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return a table in which a column has these values, whether or not it had the column."""
    others = [each for each in table.column_names if each != name]
    return table.select(others).append_column(name, values)


def widen(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return a table with exactly the schema's columns, null where it had none."""
    present = set(table.column_names)
    nulls: dict[pa.DataType, pa.Array] = {}
    for column in schema:
        if column.name not in present and column.type not in nulls:
            nulls[column.type] = pa.nulls(len(table), column.type)
    arrays = [table[each.name] if each.name in present else nulls[each.type] for each in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def stream(schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.RecordBatchReader:
    """Return tables as one stream that DuckDB can scan without holding them all."""
    batches = (batch for table in tables for batch in widen(table, schema).to_batches())
    return pa.RecordBatchReader.from_batches(schema, batches)
