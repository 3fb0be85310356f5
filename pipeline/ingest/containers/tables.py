"""CSV and TSV exports: each row becomes a JSON object under its column names."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from .batch import MAX_RECORD_BYTES, TOO_LARGE, Item, UnreadableError
from .lines import line_blocks
from .rows import RowEncoder

DELIMITERS = ",;\t"
MAX_TITLE_ROWS = 20
NULLS = frozenset({"", "NULL", "null", "None", "NaN", "nan", "\\N"})

column_name = re.compile(r"(?:[^\W\d]|[@$#])[^{}\"=:,;\t]{0,80}").fullmatch
telling_name = re.compile(r"token|usage|response|message", re.IGNORECASE).search
grouped_digits = re.compile(r"[1-9]\d{0,2}(?:([,.' \xa0\u202f])\d{3})(?:\1\d{3})*").fullmatch
decimal_comma = re.compile(r"-?\d+,\d+(?:[eE][+-]?\d+)?").fullmatch

csv.field_size_limit(MAX_RECORD_BYTES)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: bytes) -> Header | None:
    """Return the row of column names, which titles may precede. None if the text is no table."""
    if head.lstrip().startswith((b"{", b"[")):
        return None
    lines = head.decode(errors="replace").split("\n", MAX_TITLE_ROWS + 1)[: MAX_TITLE_ROWS + 1]
    headers = []
    for delimiter in DELIMITERS:
        rows = [(line, cells_of(text, delimiter)) for line, text in enumerate(lines, 1)]
        rows = [(line, cells) for line, cells in rows if any(cells)]
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            names = [cell for cell in cells if cell]
            if len(names) < 2 or not all(map(column_name, names)):
                continue
            is_telling = any(telling_name(name) and name.count(" ") < 4 for name in names)
            if (len(below) == len(cells) > 2) or (is_telling and len(below) != 1):
                headers.append(Header(line, delimiter, cells))
    return max(headers, key=lambda header: sum(map(bool, header.names)), default=None)


def cells_of(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def table_items(chunks: Iterator[bytes], header: Header) -> Iterator[Item]:
    if len(set(names := [name for name in header.names if name])) < len(names):
        raise UnreadableError(f"two columns on line {header.line} have the same name: rename one")
    encoder = RowEncoder(header.names)
    is_count = ["token" in name.lower() for name in header.names]
    width = len(header.names)
    for line, cells in Rows(chunks, header):
        if isinstance(cells, str):
            yield line, cells
        elif not any(cells := [cell.strip() for cell in cells]) or cells == header.names:
            continue  # a blank row, or the header again where exports were joined
        elif len(cells) < width or any(cells[width:]):
            yield line, f"the row has {len(cells)} cells and the header has {width}"
        else:
            values = (
                None if cell in NULLS else plain_number(cell, header.delimiter, counts)
                for cell, counts in zip(cells, is_count, strict=False)
            )
            yield line, encoder.encode(values)


def plain_number(cell: str, delimiter: str, is_count: bool) -> str:
    """Undo a spreadsheet's way with numbers. Where cells end at commas, a dot is a decimal mark."""
    if not cell[0].isdigit() or cell.isdigit():
        return cell
    if is_count and (grouped := grouped_digits(cell)):
        is_decimal = grouped[1] == "." and delimiter != ";" and cell.count(".") == 1
        return cell if is_decimal else cell.replace(grouped[1], "")
    return cell.replace(",", ".") if delimiter != "," and decimal_comma(cell) else cell


class Rows:
    """A table's rows with their first lines. A stray quote costs one row, not the rest."""

    def __init__(self, chunks: Iterator[bytes], header: Header) -> None:
        self.header = header
        self.source = islice(chain.from_iterable(line_blocks(chunks)), header.line, None)
        self.taken: list[bytes] = []
        self.size = 0
        # Lines that a broken row swallowed. They are read singly, so none is read a third time.
        self.retries: deque[bytes] = deque()

    def __iter__(self) -> Iterator[tuple[int, list[str] | str]]:
        line = self.header.line + 1
        while True:
            self.taken, self.size = [], 0
            reader = csv.reader(
                self._lines(), delimiter=self.header.delimiter, skipinitialspace=True, strict=True
            )
            try:
                yield line, next(reader)
                line += len(self.taken)
            except StopIteration:
                return
            except csv.Error:
                is_too_large = self.size > MAX_RECORD_BYTES and len(self.taken) == 1
                yield line, TOO_LARGE if is_too_large else "the row's quotes do not match"
                self.retries.extend(self.taken[1:])
                line += 1

    def _lines(self) -> Iterator[str]:
        if self.retries:
            self.taken.append(self.retries.popleft())
            yield self.taken[0].decode(errors="replace")
            return
        for part in self.source:
            parts = [part]
            self.size += len(part)
            while not part.endswith(b"\n") and (part := next(self.source, b"")):
                self.size += len(part)
                if self.size <= MAX_RECORD_BYTES:
                    parts.append(part)
            self.taken.append(b"".join(parts))
            if self.size > MAX_RECORD_BYTES:
                raise csv.Error
            yield self.taken[-1].decode(errors="replace")
