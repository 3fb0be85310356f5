"""Records of many files, gathered until there are enough to be worth a pass as columns."""

from collections.abc import Sequence
from functools import cached_property
from io import BytesIO

import polars as pl
import pyarrow as pa

from ..containers.batch import Lines, Rows
from ..containers.rows import as_records
from .hashing import Sent
from .layout import Aside, Layout, Wanted
from .parsing import DECODED_RECORDS, Columns, Gathered, Parser, plain

# Smaller blocks, as of one-record files, are decoded together.
MIN_BLOCK_BYTES = 1 << 17


class Heap:
    """JSON records. They are decoded as they come, while the processor still has them at hand."""

    delimiter = None

    def __init__(self, wanted: Wanted) -> None:
        self.gathered = Gathered(Layout(wanted, ""))
        self.aside = self.gathered.aside
        self.count = self.size = 0
        # Each run of records, by its file's number and its lines, and as a list or as one text.
        self.runs: list[tuple[int, Sequence[int]]] = []
        self.parts: list[Sequence[bytes] | bytes] = []
        self.waiting: list[bytes] = []
        # By row: the logged form of a record that was changed, and a request that came beside one.
        self.originals: dict[int, bytes] = {}
        self.requests: dict[int, Sent] = {}

    def add(self, file: int, lines: Sequence[int], records: Sequence[bytes]) -> None:
        self.waiting += records
        self.note(file, lines, records, sum(map(len, records)))
        if len(self.waiting) >= DECODED_RECORDS:
            self.decode_waiting()

    def add_lines(self, file: int, block: Lines) -> bool:
        """Take a block with no step per line, if its records have nothing new."""
        if len(block.text) < MIN_BLOCK_BYTES:
            return False
        self.decode_waiting()
        lines = range(block.first_line, block.last_line + 1)
        if is_taken := self.gathered.add_lines(block.text, len(lines)):
            self.note(file, lines, block.text, len(block.text))
        return is_taken

    def note(
        self, file: int, lines: Sequence[int], part: Sequence[bytes] | bytes, size: int
    ) -> None:
        self.runs.append((file, lines))
        self.parts.append(part)
        self.count += len(lines)
        self.size += size

    def decode_waiting(self) -> None:
        self.gathered.add_records(self.waiting)
        self.waiting = []

    def parse(self) -> Columns:
        self.decode_waiting()
        parser = Parser(self.gathered.layout.wanted)
        parser.take_all(self.gathered)
        self.gathered.parts.clear()
        return parser.columns

    @cached_property
    def records(self) -> list[bytes]:
        records: list[bytes] = []
        while self.parts:
            part = self.parts.pop()
            records += reversed(BytesIO(part).readlines() if isinstance(part, bytes) else part)
        return records[::-1]

    def texts(self, rows: pl.Series) -> list[bytes]:
        return list(map(self.records.__getitem__, rows.to_list())) if len(rows) else []

    def contents(self, rows: pl.Series) -> pl.Series:
        """Return what names the calls that have no id: the record before any mapping."""
        texts = map(self.originals.get, rows.to_list(), self.texts(rows))
        return pl.Series(list(texts), dtype=pl.Binary)


class TableRows:
    """Rows of tables that have the same columns, with the same methods."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.count = self.size = 0
        self.runs: list[tuple[int, Sequence[int]]] = []
        self.tables: list[pa.Table] = []
        self.delimiter: str | None = None
        self.aside = Aside()
        self.requests: dict[int, Sent] = {}

    def fits(self, block: Rows) -> bool:
        return not self.tables or (block.table.schema, block.delimiter) == (
            self.tables[0].schema,
            self.delimiter,
        )

    def add(self, file: int, block: Rows) -> None:
        self.tables.append(block.table)
        self.runs.append((file, block.lines))
        self.delimiter = block.delimiter
        self.count += len(block.lines)
        self.size += block.table.get_total_buffer_size()

    @cached_property
    def table(self) -> pa.Table:
        return pa.concat_tables(self.tables)

    def parse(self) -> Columns:
        parser = Parser(self.wanted)
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            parser.take_arrow(column, name)
        return parser.columns

    def texts(self, rows: pl.Series) -> list[bytes]:
        return as_records(self.table.take(rows.to_arrow()))

    def contents(self, rows: pl.Series) -> pl.Series:
        table = self.table.take(rows.to_arrow()).flatten().flatten()
        cells = (
            plain(column).cast(pl.String, strict=False).fill_null("") for column in table.columns
        )
        return pl.select(pl.concat_str(cells, separator="\t").cast(pl.Binary)).to_series()


Records = Heap | TableRows


def places_of(records: Records) -> pl.DataFrame:
    """Return each record's `row`, `file` and `line`."""
    lines: list[int] = []
    for _, run in records.runs:
        lines += run
    runs = pl.DataFrame(
        {"file": [file for file, _ in records.runs], "size": [len(run) for _, run in records.runs]}
    )
    files = runs.select(pl.col("file").repeat_by("size").explode().drop_nulls())
    return files.with_columns(line=pl.Series(lines)).with_row_index("row")
