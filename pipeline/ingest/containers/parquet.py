"""Parquet exports. A row's number stands for its line."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import pyarrow as pa
import pyarrow.parquet as pq

from .batch import MAX_RECORD_BYTES, MIB, Rows, UnreadableError
from .chunks import Content

MAX_BATCH_ROWS = 1 << 17
MAX_BATCH_BYTES = 32 * MIB
USUAL_EXPANSION = 50


def parquet_rows(content: Content) -> Iterator[Rows]:
    with ExitStack() as stack:
        source = content.stream
        if content.is_compressed or not source.seekable():
            # Parquet is read from its end, which such a stream cannot give first.
            source = stack.enter_context(tempfile.TemporaryFile())
            source.writelines(content.chunks)
        else:
            content.stored_bytes = source.seek(0, 2)
        line = size = 0
        try:
            for batch in batches(pq.ParquetFile(source), content):
                content.check_bytes(size := size + batch.nbytes)
                table = pa.table(list(map(as_text_if_so, batch.columns)), batch.schema.names)
                yield Rows(range(line + 1, line + len(table) + 1), table, (), line + len(table))
                line += len(table)
        except (pa.ArrowException, OSError) as error:
            raise UnreadableError("the Parquet file is damaged or cut short") from error


def batches(file: pq.ParquetFile, content: Content) -> Iterator[pa.RecordBatch]:
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        size = max(group.total_byte_size, 1)
        content.check_bytes(size)
        stored = sum(group.column(i).total_compressed_size for i in range(group.num_columns))
        rows = min(MAX_BATCH_ROWS, MAX_BATCH_BYTES * group.num_rows // size)
        if size > USUAL_EXPANSION * stored:
            # One huge value may stand for every row, so hold only as many as would fit.
            rows = min(rows, MAX_RECORD_BYTES // size)
        yield from file.iter_batches(max(rows, 1), row_groups=[index], use_threads=False)


def as_text_if_so(column: pa.Array) -> pa.Array:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        with suppress(pa.ArrowInvalid):  # bytes that are no text, such as a checksum
            return column.cast(pa.string())
    return column
