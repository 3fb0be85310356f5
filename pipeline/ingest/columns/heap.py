"""Records of many files, gathered until there are enough to be worth a pass as columns."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from ..containers.batch import Lines, Rows
from ..containers.rows import as_records
from ..paths import Members, encode, fold, members
from .hashing import Sent
from .parsing import Parser, Wanted, select
from .values import Values

# The large parts of a longer record are set aside before DuckDB sees it.
LONG_RECORD_BYTES = 1 << 13
LARGE_PART_BYTES = 1 << 10
# Python splits a smaller block sooner than Arrow can be called.
MIN_SPLIT_BYTES = 1 << 17
SET_ASIDE = Raw(b'"set aside"')


class Records(Protocol):
    def places(self) -> pl.DataFrame:
        """Return each record's `file` and `line`."""

    def values(self) -> Values: ...

    def texts(self, rows: pl.Series) -> list[bytes]:
        """Return records as JSON."""

    def parts(self, rows: pl.Series) -> list[Members]: ...

    def contents(self, rows: pl.Series) -> pl.Series:
        """Return what names the calls that have no id: the record before any mapping."""


class Heap:
    """JSON records."""

    def __init__(self, wanted: Wanted, bodies: set[str]) -> None:
        self.wanted = wanted
        self.bodies = bodies
        self.count = self.size = 0
        self.arrays: list[pa.Array] = []
        self.frames: list[pl.DataFrame] = []
        self.records: list[bytes] = []
        self.files: list[int] = []
        self.lines: list[int] = []
        # By row: the whole of a record that was slimmed, and the logged form of one that was changed.
        self.wholes: dict[int, tuple[bytes, Members]] = {}
        self.originals: dict[int, bytes] = {}
        self.requests: dict[int, Sent] = {}

    def add(self, file: int, lines: Sequence[int], records: Sequence[bytes]) -> None:
        size = sum(map(len, records))
        if size > LONG_RECORD_BYTES and max(map(len, records)) > LONG_RECORD_BYTES:
            records = [self.slimmed(self.count + at, each) for at, each in enumerate(records)]
        self.records += records
        self.lines += lines
        self.files += [file] * len(records)
        self.count += len(records)
        self.size += size

    def add_lines(self, file: int, block: Lines) -> bool:
        """Take a block with no step per line. False if its lines are long, or not all records."""
        text = block.text
        if len(text) < MIN_SPLIT_BYTES or text.find(b"\n") > LONG_RECORD_BYTES:
            return False
        ends = pa.array([0, len(text) - 1], pa.int32()).buffers()[1]
        whole = pa.Array.from_buffers(pa.binary(), 1, [None, ends, pa.py_buffer(text)])
        records = pc.split_pattern(whole, "\n").values
        block.count = len(records)
        if (
            len(text) > len(records) * LONG_RECORD_BYTES
            or not pc.all(pc.starts_with(records, "{")).as_py()
        ):
            return False
        self.seal()
        self.arrays.append(records)
        lines = pl.int_range(block.first_line, block.last_line + 1)
        self.frames.append(pl.select(line=lines, file=pl.lit(file, pl.Int64)))
        self.count += len(records)
        self.size += len(text)
        return True

    def slimmed(self, row: int, record: bytes) -> bytes:
        if len(record) <= LONG_RECORD_BYTES or not (
            record.startswith(b"{") and (parts := members(record))
        ):
            return record
        self.wholes[row] = record, parts
        return self.without_large_parts(parts, "")

    def without_large_parts(self, parts: Members, prefix: str) -> bytes:
        kept = dict(parts)
        for key in [key for key, value in parts.items() if len(value) > LARGE_PART_BYTES]:
            path, is_object = fold(prefix + key), memoryview(parts[key])[0] == ord("{")
            if is_object and self.wanted.is_branch(path) and path not in self.wanted.wholes:
                kept[key] = Raw(self.without_large_parts(members(parts[key]), f"{path}."))
            elif path in self.bodies or not (
                self.wanted.is_leaf(path) or self.wanted.is_branch(path)
            ):
                kept[key] = SET_ASIDE
        return encode(kept)

    def seal(self) -> None:
        if self.records:
            self.arrays.append(pa.array(self.records, pa.binary()))
            self.frames.append(pl.DataFrame({"line": self.lines, "file": self.files}))
            self.records, self.files, self.lines = [], [], []

    def places(self) -> pl.DataFrame:
        self.seal()
        return pl.concat(self.frames)

    def values(self) -> Values:
        self.seal()
        parser = Parser(self.wanted)
        parser.take_json(pa.chunked_array([array.view(pa.string()) for array in self.arrays]))
        return Values(parser.columns, self.count)

    def column(self, rows: pl.Series) -> pl.Series:
        return pl.Series(pa.chunked_array(self.arrays)).gather(rows)

    def texts(self, rows: pl.Series) -> list[bytes]:
        wholes = self.wholes
        pairs = zip(rows.to_list(), self.column(rows).to_list(), strict=True)
        return [wholes[row][0] if row in wholes else text for row, text in pairs]

    def parts(self, rows: pl.Series) -> list[Members]:
        wholes = self.wholes
        pairs = zip(rows.to_list(), self.column(rows).to_list(), strict=True)
        return [wholes[row][1] if row in wholes else members(text) for row, text in pairs]

    def contents(self, rows: pl.Series) -> pl.Series:
        if not self.wholes and not self.originals:
            return self.column(rows)
        pairs = zip(rows.to_list(), self.texts(rows), strict=True)
        return pl.Series([self.originals.get(row, text) for row, text in pairs], dtype=pl.Binary)


class TableRows:
    """Rows of one table."""

    def __init__(self, wanted: Wanted, file: int, blocks: Sequence[Rows]) -> None:
        self.wanted, self.file, self.blocks = wanted, file, blocks
        self.table = pa.concat_tables(block.table for block in blocks)

    def places(self) -> pl.DataFrame:
        lines = pl.concat(pl.Series(block.lines, dtype=pl.Int64) for block in self.blocks)
        return pl.select(line=lines, file=pl.lit(self.file, pl.Int64))

    def values(self) -> Values:
        parser = Parser(self.wanted)
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            parser.take(column, name)
        return Values(parser.columns, len(self.table), self.blocks[0].delimiter)

    def texts(self, rows: pl.Series) -> list[bytes]:
        return as_records(self.table.take(rows.to_arrow()))

    def parts(self, rows: pl.Series) -> list[Members]:
        return list(map(members, self.texts(rows)))

    def contents(self, rows: pl.Series) -> pl.Series:
        cells = select(self.table.take(rows.to_arrow()), "to_json(list_value(row(*columns(*))))")
        return pl.Series(cells[0]).cast(pl.Binary)
