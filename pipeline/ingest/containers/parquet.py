"""Parquet exports: each row becomes a JSON object, and its number stands for the line."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from .batch import MAX_RECORD_BYTES, TOO_LARGE, Item, UnreadableError
from .chunks import Content
from .rows import RowEncoder

MAX_BATCH_ROWS = 256
USUAL_EXPANSION = 50


def parquet_items(content: Content) -> Iterator[Item]:
    # Parquet is read from its end, which a pipe or a compressed stream cannot give first.
    with tempfile.TemporaryFile() as copy:
        copy.writelines(content.chunks)
        try:
            size = 0
            for line, record in enumerate(records(pq.ParquetFile(copy), content), 1):
                size += len(record)
                content.check_bytes(size)
                yield line, record if len(record) <= MAX_RECORD_BYTES else TOO_LARGE
        except (pa.ArrowException, OSError, ValueError, OverflowError, TypeError) as error:
            raise UnreadableError("the Parquet file is damaged or cut short") from error


def records(file: pq.ParquetFile, content: Content) -> Iterator[bytes]:
    encoder = RowEncoder(file.schema_arrow.names)
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        content.check_bytes(group.total_byte_size)
        stored = sum(group.column(i).total_compressed_size for i in range(group.num_columns))
        rows = MAX_BATCH_ROWS
        if group.total_byte_size > USUAL_EXPANSION * stored:
            # One huge value may stand for every row, so hold only as many as would fit.
            rows = max(1, min(rows, MAX_RECORD_BYTES // group.total_byte_size))
        for batch in file.iter_batches(rows, row_groups=[index], use_threads=False):
            yield from map(encoder.encode, zip(*map(values, batch.columns), strict=True))


def values(column: pa.Array) -> list[object]:
    kind = column.type
    # Arrow is several times as quick at a plain column as at what is nested in one.
    if pa.types.is_struct(kind):
        names = kind.names
        rows = zip(column.is_valid().to_pylist(), *map(values, column.flatten()), strict=True)
        return [
            {name: part for name, part in zip(names, parts, strict=True) if part is not None}
            if is_valid
            else None
            for is_valid, *parts in rows
        ]
    if pa.types.is_timestamp(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        with suppress(pa.ArrowInvalid):  # bytes that are no text, such as a checksum
            column = column.cast(pa.string())
    if pa.types.is_nested(kind):
        return list(map(without_nulls, column.to_pylist(maps_as_pydicts="lossy")))
    return list(column.to_pylist())


def without_nulls(value: object) -> object:
    """Drop the members that a row has only because other rows of its column have them."""
    if isinstance(value, dict):
        return {key: without_nulls(part) for key, part in value.items() if part is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value
