"""Rows on their way into the store, as Arrow files that are quick to write and to slice."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..schema import Request, arrow_schema
from .door import LABEL_TYPE, admit, encoded
from .manifest import UNTIMED

SMALL_CHUNK_ROWS = 5000
# Requests as they are staged.
STAGED = pa.schema(
    (each.name, LABEL_TYPE if each.type == pa.string() and each.name != "request_id" else each.type)
    for each in arrow_schema(Request)
)


@dataclass(eq=False)
class Chunk:
    """One staged table, in order of day. It lacks the columns that are all null."""

    path: Path
    rows: int
    columns: list[str]
    kind: str = ""
    days: dict[str, range] = field(default_factory=dict)
    # By source, the line of its last row.
    last_lines: dict[str, int] = field(default_factory=dict)
    # Lines before the piece of a split file that the rows came from.
    lines_before: int = 0
    # The `mapping` of new rows.
    mapping: str | None = None

    def read(self, positions: range | pa.ChunkedArray | None = None) -> pa.Table:
        table = _loaded(self.path) if self.rows < SMALL_CHUNK_ROWS else _mapped(self.path)
        if isinstance(positions, range):
            table = table.slice(positions.start, len(positions))
        elif positions is not None:
            table = table.take(positions)
        if self.lines_before and "line" in self.columns:
            table = with_column(table, "line", pc.add(table["line"], self.lines_before))
        if self.mapping:
            table = table.append_column("mapping", repeated(self.mapping, len(table)))
        return table


def _mapped(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as mapped:
        return pa.ipc.open_stream(mapped).read_all()


@lru_cache(maxsize=32)
def _loaded(path: Path) -> pa.Table:
    """A small chunk is read once for each of its days, and opening it is most of that work."""
    return pa.ipc.open_stream(path.read_bytes()).read_all()


def stage(table: pa.Table, folder: Path, kind: str = "") -> Chunk:
    """Write a table from the logs that holds no finished requests, with its text as strings."""
    table = admit(table)
    plain = [(f.name, pa.string() if f.type == LABEL_TYPE else f.type) for f in table.schema]
    return _write(table.cast(pa.schema(plain)), folder, kind)


def stage_requests(table: pa.Table, folder: Path) -> Chunk:
    """Write requests from the logs."""
    return stage_admitted(admit(without_empty_columns(table)), folder)


def stage_admitted(table: pa.Table, folder: Path) -> Chunk:
    """Write requests that have passed the door, so that each day's are one slice."""
    table = encoded(without_empty_columns(table))
    last_rows = pc.subtract(pc.run_end_encode(table["source"].chunk(0).indices).run_ends, 1)
    places = (table[name].take(last_rows).to_pylist() for name in ("source", "line"))
    last_lines = dict(sorted(zip(*places, strict=True)))
    is_timed = "started_at" in table.column_names
    dates = (table["started_at"].chunk(0) if is_timed else pa.nulls(len(table))).cast(pa.date32())
    runs = pc.run_end_encode(dates)
    if len(runs.values) > len(runs.values.unique()):
        order = pc.sort_indices(dates)
        table, runs = table.take(order), pc.run_end_encode(dates.take(order))
    chunk = _write(table, folder)
    chunk.last_lines = last_lines
    stops = runs.run_ends.to_pylist()
    for date, start, stop in zip(runs.values.to_pylist(), [0, *stops], stops, strict=False):
        chunk.days[date.isoformat() if date else UNTIMED] = range(start, stop)
    return chunk


def _write(table: pa.Table, folder: Path, kind: str = "") -> Chunk:
    path = folder / f"{os.urandom(12).hex()}.arrow"
    with pa.ipc.new_stream(str(path), table.schema) as file:
        file.write_table(table)
    return Chunk(path, len(table), table.column_names, kind)


def repeated(label: str, rows: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), rows), [label])


def without_empty_columns(table: pa.Table) -> pa.Table:
    return table.select(
        [name for name in table.column_names if table[name].null_count < len(table)]
    )


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return a table in which a column has these values, whether or not it had the column."""
    others = [each for each in table.column_names if each != name]
    return table.select(others).append_column(name, values)


def widen(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return a table with exactly the schema's columns and types, null where it had none."""
    present = set(table.column_names)
    absent_types = {column.type for column in schema if column.name not in present}
    nulls = {kind: pa.nulls(len(table), kind) for kind in absent_types}
    arrays = [table[each.name] if each.name in present else nulls[each.type] for each in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def stream(schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.RecordBatchReader:
    """Return tables as one stream that DuckDB can scan without holding them all."""
    batches = (batch for table in tables for batch in widen(table, schema).to_batches())
    return pa.RecordBatchReader.from_batches(schema, batches)
