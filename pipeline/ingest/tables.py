"""Rows and rejects to Arrow tables, for the store."""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import astuple

from ..schema import Prompt, Reject, Request, arrow_schema

# Few enough that the rows are still in the processor's cache when they are transposed.
CONVERT_ROWS = 1024
TABLE_BYTES = 24 << 20
PACKED_AS = {pa.int64(): "q", pa.timestamp("us"): "q", pa.uint64(): "Q", pa.float64(): "d"}

Keep = Callable[[pa.Table], None]


class TableMaker:
    """Gathers structs of one type into tables of a bounded size, without their empty columns."""

    def __init__(self, row_type: type[msgspec.Struct], keep: Keep) -> None:
        self.row_type = row_type
        self.keep = keep
        self.rows: list[Any] = []
        self.parts: list[pa.Table] = []
        self.size = 0

    def extend(self, rows: list[Any]) -> None:
        self.rows += rows
        if len(self.rows) >= CONVERT_ROWS:
            self.convert()
        if self.size >= TABLE_BYTES:
            self.flush()

    def convert(self) -> None:
        self.parts.append(pa.table(to_arrays(self.rows, self.row_type)))
        self.size += self.parts[-1].get_total_buffer_size()
        self.rows = []

    def flush(self) -> None:
        if self.rows:
            self.convert()
        if self.parts:
            self.keep(pa.concat_tables(self.parts, promote_options="default").combine_chunks())
        self.parts, self.size = [], 0


def to_arrays(rows: list[Any], row_type: type[msgspec.Struct]) -> dict[str, pa.Array]:
    """Transpose structs into the columns in use. Most columns of most logs hold one value."""
    schema = arrow_schema(row_type)
    cells: list[Any] = reduce(iadd, map(astuple, rows), [])
    arrays = {}
    for index, name in enumerate(row_type.__struct_fields__):
        column = cells[index :: len(schema)]
        first = column[0]
        is_constant = first == column[-1] and column.count(first) == len(column)
        if is_constant and first is None:
            continue
        if name == "prompt":
            arrays[name] = prompt_array(column)
        elif is_constant:
            arrays[name] = pa.repeat(pa.scalar(first, schema[index].type), len(column))
        else:
            arrays[name] = to_array(column, schema[index].type)
    return arrays


def to_array(column: list[Any], kind: pa.DataType) -> pa.Array:
    # Packing takes a quarter of the time that Arrow's conversion does, but refuses a null.
    if code := PACKED_AS.get(kind):
        with suppress(struct.error):
            packed = struct.Struct(f"{len(column)}{code}").pack(*column)
            return pa.Array.from_buffers(kind, len(column), [None, pa.py_buffer(packed)])
    return pa.array(column, kind)


def prompt_array(prompts: list[Prompt | None]) -> pa.Array:
    blank = Prompt([], [])
    arrays = to_arrays([prompt or blank for prompt in prompts], Prompt)
    fields = list(arrow_schema(Prompt))
    return pa.StructArray.from_arrays(
        [arrays.get(field.name) or pa.nulls(len(prompts), field.type) for field in fields],
        fields=fields,
        mask=pa.array([prompt is None for prompt in prompts]),
    )


class Tables:
    """The sink of one worker task."""

    def __init__(self, keep_requests: Keep, keep_rejects: Keep) -> None:
        self.requests = TableMaker(Request, keep_requests)
        self.rejects = TableMaker(Reject, keep_rejects)

    def __call__(self, rows: list[Request], rejects: list[Reject]) -> None:
        self.requests.extend(rows)
        if rejects:
            self.rejects.extend(rejects)

    def flush(self) -> None:
        self.requests.flush()
        self.rejects.flush()
