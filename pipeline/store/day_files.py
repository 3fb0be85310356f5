"""Writes and reads the Parquet files that hold requests."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..schema import PriceKey, Request, arrow_schema, columns
from . import Store, new_name
from .manifest import RequestFile
from .staging import STAGED, widen, without_empty_columns

GROUP_ROWS = 122_880  # DuckDB's own unit of work
GROUP_BYTES = 48 << 20
TYPES = {name: column.sql_type for name, column in columns(Request).items()}
LABELS = [name for name, kind in TYPES.items() if kind == "varchar" and name != "request_id"]
# Differences are quicker to write than compressed numbers, and several times as quick to read.
NUMBERS = [name for name, kind in TYPES.items() if kind in ("bigint", "timestamp")]
ENCODINGS = dict.fromkeys(NUMBERS, "DELTA_BINARY_PACKED") | {"request_id": "DELTA_BYTE_ARRAY"}
# The labels whose values the manifest lists.
LISTED = (*PriceKey._fields, "layer", "workload")
FEW_VALUED = (*LISTED, "format", "mapping")


def read_file(store: Store, file: RequestFile) -> Iterator[pa.Table]:
    """Yield a stored file's row groups as they would be staged."""
    [path] = store.fetch([file.name])
    labels = [name for name in LABELS if name in file.columns]
    with pq.ParquetFile(path, read_dictionary=labels) as parquet:
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group, file.columns, use_threads=False)


def write_file(store: Store, day: str, tables: Iterable[pa.Table]) -> RequestFile:
    """Add a file of one day's rows to the store."""
    name = new_name(f"requests/day={day}", "parquet")
    summary = Summary()
    store.put(name, lambda draft: write_requests(draft, tables, arrow_schema(Request), summary))
    return summary.of(name, day)


def write_requests(
    path: Path, tables: Iterable[pa.Table], schema: pa.Schema, summary: "Summary"
) -> None:
    # Labels with few values are written from their dictionaries, which readers need not know.
    given = pa.schema(STAGED.field(f.name) if f.name in FEW_VALUED else f for f in schema)
    with pq.ParquetWriter(
        path,
        given,
        store_schema=False,
        compression="zstd",
        compression_level=1,
        use_dictionary=LABELS,
        column_encoding=ENCODINGS,
        write_statistics=["started_at"],
        write_batch_size=8192,
    ) as parquet:
        parquet.add_key_value_metadata({"ARROW:schema": b64encode(schema.serialize())})
        for group in _row_groups(tables):
            whole = widen(group, given).unify_dictionaries()
            summary.add(whole, group.column_names)
            parquet.write_table(whole, row_group_size=2 * GROUP_ROWS)


class Summary:
    """What the manifest says of a file, gathered as its rows go by."""

    def __init__(self) -> None:
        self.rows = 0
        self.filled: set[str] = set()
        self.times: list[datetime | None] = []
        self.labels: list[dict[str, str | None]] = []

    def add(self, rows: pa.Table, filled: list[str]) -> None:
        self.rows += len(rows)
        self.filled.update(filled)
        self.times += [time.as_py() for time in pc.min_max(rows["started_at"]).values()]
        listed = [name for name in LISTED if name in filled] or ["layer"]
        self.labels += rows.group_by(listed, use_threads=False).aggregate([]).to_pylist()

    def of(self, name: str, day: str) -> RequestFile:
        times = list(filter(None, self.times))
        price_keys = {PriceKey(*map(row.get, PriceKey._fields)) for row in self.labels}
        return RequestFile(
            name,
            day,
            self.rows,
            min(times, default=None),
            max(times, default=None),
            [column for column in TYPES if column in self.filled],
            sorted(price_keys, key=str),
            sorted({row.get("layer") for row in self.labels}, key=str),
            sorted({row.get("workload") for row in self.labels}, key=str),
        )


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if "prompt" in table.column_names:  # the one column that can be bulky
            size += table["prompt"].nbytes
        if rows >= GROUP_ROWS or size >= GROUP_BYTES:
            yield without_empty_columns(pa.concat_tables(waiting, promote_options="default"))
            waiting, rows, size = [], 0, 0
    if rows:
        yield without_empty_columns(pa.concat_tables(waiting, promote_options="default"))
