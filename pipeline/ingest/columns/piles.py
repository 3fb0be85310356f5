"""Records of many files, gathered until there are enough to be worth a pass as columns."""

from collections.abc import Sequence
from functools import cached_property, reduce
from io import BytesIO
from operator import iadd
from types import NoneType
from typing import Any

import polars as pl
import pyarrow as pa
from msgspec.structs import astuple

from ..containers.batch import Lines, Rows
from ..containers.rows import as_records
from ..formats.flat_formats import CALLS
from ..formats.stateful import Call
from ..paths import encode
from .hashing import Sent
from .layout import Aside, Layout, Wanted, as_column
from .parsing import DECODED_RECORDS, Gathered, Parser, plain

# Smaller blocks, as of one-record files, are decoded together.
MIN_BLOCK_BYTES = 1 << 17


class Pile:
    """Records of any kind, known by their rows."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.count = self.size = 0
        # Each run of records, by its file's number and its lines.
        self.runs: list[tuple[int, Sequence[int]]] = []
        self.delimiter: str | None = None
        self.aside = Aside()
        # The logged form of a record that was changed, and a request that came beside one.
        self.originals: dict[int, bytes] = {}
        self.requests: dict[int, Sent] = {}

    def note(self, file: int, lines: Sequence[int], size: int) -> None:
        self.runs.append((file, lines))
        self.count += len(lines)
        self.size += size

    def fill(self, parser: Parser) -> None:
        raise NotImplementedError

    def texts(self, rows: pl.Series) -> list[bytes]:
        """Return some records as JSON."""
        raise NotImplementedError

    def contents(self, rows: pl.Series) -> pl.Series:
        """Return what names the calls that have no id: the record before any mapping."""
        texts = map(self.originals.get, rows.to_list(), self.texts(rows))
        return pl.Series(list(texts), dtype=pl.Binary)

    def places(self) -> pl.DataFrame:
        """Return each record's `row`, `file` and `line`."""
        lines: list[int] = []
        for _, run in self.runs:
            lines += run
        runs = pl.DataFrame(
            {"file": [file for file, _ in self.runs], "size": [len(run) for _, run in self.runs]}
        )
        files = runs.select(pl.col("file").repeat_by("size").explode().drop_nulls())
        return files.with_columns(line=pl.Series(lines)).with_row_index("row")


class JsonRecords(Pile):
    """They are decoded as they come, while the processor still has them at hand."""

    def __init__(self, wanted: Wanted) -> None:
        super().__init__(wanted)
        self.gathered = Gathered(Layout(wanted, ""), self.aside)
        # Each run, as a list or as one text.
        self.parts: list[Sequence[bytes] | bytes] = []
        self.waiting: list[bytes] = []

    def add(self, file: int, lines: Sequence[int], records: Sequence[bytes]) -> None:
        self.waiting += records
        self.parts.append(records)
        self.note(file, lines, sum(map(len, records)))
        if len(self.waiting) >= DECODED_RECORDS:
            self.decode_waiting()

    def add_lines(self, file: int, block: Lines) -> bool:
        """Take a block with no step per line, if its records have nothing new."""
        if len(block.text) < MIN_BLOCK_BYTES:
            return False
        self.decode_waiting()
        lines = range(block.first_line, block.last_line + 1)
        if is_taken := self.gathered.add_lines(block.text, len(lines)):
            self.parts.append(block.text)
            self.note(file, lines, len(block.text))
        return is_taken

    def decode_waiting(self) -> None:
        self.gathered.add_records(self.waiting)
        self.waiting = []

    def fill(self, parser: Parser) -> None:
        self.decode_waiting()
        parser.take_all(self.gathered)

    @cached_property
    def records(self) -> list[bytes]:
        records: list[bytes] = []
        while self.parts:
            part = self.parts.pop()
            records += reversed(BytesIO(part).readlines() if isinstance(part, bytes) else part)
        return records[::-1]

    def texts(self, rows: pl.Series) -> list[bytes]:
        return list(map(self.records.__getitem__, rows.to_list())) if len(rows) else []


class TableRows(Pile):
    """Rows of tables that have the same columns."""

    def __init__(self, wanted: Wanted) -> None:
        super().__init__(wanted)
        self.tables: list[pa.Table] = []

    def fits(self, block: Rows) -> bool:
        return not self.tables or (
            block.table.schema == self.tables[0].schema and block.delimiter == self.delimiter
        )

    def add(self, file: int, block: Rows) -> None:
        self.tables.append(block.table)
        self.delimiter = block.delimiter
        self.note(file, block.lines, block.table.get_total_buffer_size())

    @cached_property
    def table(self) -> pa.Table:
        return pa.concat_tables(self.tables)

    def fill(self, parser: Parser) -> None:
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            parser.take_arrow(column, name)

    def texts(self, rows: pl.Series) -> list[bytes]:
        return as_records(self.table.take(rows.to_arrow()))

    def contents(self, rows: pl.Series) -> pl.Series:
        table = self.table.take(rows.to_arrow()).flatten().flatten()
        cells = (
            plain(column).cast(pl.String, strict=False).fill_null("") for column in table.columns
        )
        return pl.select(pl.concat_str(cells, separator="\t").cast(pl.Binary)).to_series()


class Calls(Pile):
    """The calls that stateful formats have handed over."""

    def __init__(self, wanted: Wanted) -> None:
        super().__init__(wanted)
        self.calls: list[Call] = []

    def add(self, file: int, calls: list[Call]) -> None:
        self.calls += calls
        self.note(file, [call.line for call in calls], 0)

    def fill(self, parser: Parser) -> None:
        names = Call.__struct_fields__
        table: list[Any] = reduce(iadd, map(astuple, self.calls), [])
        parser.take_json(list(map(encode, table[names.index("usage") :: len(names)])), "usage.")
        for name in CALLS.fields:
            cells = table[names.index(name) :: len(names)]
            if cells[0] is not None or cells.count(None) < len(cells):
                types = frozenset(map(type, cells)) - {NoneType}
                parser.take(pl.Series(as_column(cells, types)), name)

    def texts(self, rows: pl.Series) -> list[bytes]:
        calls = map(self.calls.__getitem__, rows.to_list())
        return [encode((call.usage, call.started_at, call.ended_at, call.model)) for call in calls]
