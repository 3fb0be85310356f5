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
COMPARED_ROWS = 3
# As plain text, so that it is counted among the lines that are no usage records.
TOTALS_ROW = b"a row of totals"
NULLS = frozenset({"", "NULL", "null", "None", "NaN", "nan", "\\N"})

column_name = re.compile(r"(?:[^\W\d]|[@$#])[^{}\"=:,;\t]{0,80}").fullmatch
telling_name = re.compile(r"token|usage|response|message", re.IGNORECASE).search
json_outside_a_cell = re.compile(rb'^[^\t"\n]*+(?<=\{)(?<![,;]\{)"\w', re.MULTILINE).search
camel_hump = re.compile(r"[a-z][A-Z]").search
totals_label = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?", re.IGNORECASE).fullmatch
grouped_digits = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[,.' \xa0\u202f])\d{3}(?:\2\d{3})*)"
    r"(?:(?!\2)[.,](?P<part>\d+))?"
).fullmatch
decimal_comma = re.compile(r"-?\d+,\d+(?:[eE][+-]?\d+)?").fullmatch

csv.field_size_limit(MAX_RECORD_BYTES)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: bytes) -> Header | None:
    """Return the row of column names, which titles may precede. None if the text is no table."""
    if head.lstrip().startswith((b"{", b"[")) or json_outside_a_cell(head):
        return None
    lines = head.decode(errors="replace").split("\n")[: MAX_TITLE_ROWS + COMPARED_ROWS]
    headers = []
    for delimiter in DELIMITERS:
        rows = [
            Header(line, delimiter, cells_of(text, delimiter)) for line, text in enumerate(lines, 1)
        ]
        rows = [row for row in rows if any(row.names)]
        for index, row in enumerate(rows):
            widths = {len(below.names) for below in rows[index + 1 :][:COMPARED_ROWS]}
            if is_header(row.names, widths):
                headers.append(row)
    return max(headers, key=lambda header: sum(map(bool, header.names)), default=None)


def is_header(cells: list[str], widths_below: set[int]) -> bool:
    names = [cell for cell in cells if cell]
    if len(names) < 2 or not all(map(column_name, names)):
        return False
    if any(map(telling_name, names)):
        return len(cells) in widths_below or not widths_below
    return len(cells) in widths_below and len(names) > 2


def cells_of(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def table_items(chunks: Iterator[bytes], header: Header) -> Iterator[Item]:
    keys = list(map(key_for, header.names))
    if len(set(filter(None, keys))) < sum(map(bool, keys)):
        raise UnreadableError(f"two columns on line {header.line} have the same name: rename one")
    encoder = RowEncoder(keys)
    is_count = ["token" in key.lower() for key in keys]
    for line, cells in Rows(chunks, header):
        if isinstance(cells, str):
            yield line, cells
        elif not any(cells := list(map(str.strip, cells))) or cells == header.names:
            continue  # a blank row, or the header again where exports were joined
        elif len(cells) < len(keys) or any(cells[len(keys) :]):
            yield line, f"the row has {len(cells)} cells and the header has {len(keys)}"
        elif "" in cells and totals_label(next(filter(None, cells))):
            yield line, TOTALS_ROW
        else:
            values = [
                None if cell in NULLS else plain_number(cell, header.delimiter, counts)
                for cell, counts in zip(cells, is_count, strict=False)
            ]
            yield line, encoder.encode(values)


def key_for(name: str) -> str:
    """Turn `Latency Ms` and `LATENCY_MS` into `latency_ms`. `startTime` stays as it is."""
    return "_".join((name if camel_hump(name) else name.lower()).split())


def plain_number(cell: str, delimiter: str, is_count: bool) -> str:
    """Undo a spreadsheet's thousands marks and decimal comma."""
    if not cell[0].isdigit() or cell.isdigit():
        return cell
    if grouped := grouped_digits(cell):
        whole, mark, part = grouped.group("whole", "mark", "part")
        # A lone dot or comma could be a decimal mark, which a count has only to show zeros.
        if is_count:
            is_decimal = mark == "." and delimiter != ";" and whole.endswith(".000")
        else:
            is_decimal = mark in ".," and mark != delimiter
        if part or not is_decimal:
            return whole.replace(mark, "") + (f".{part}" if part else "")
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
            is_retry = bool(self.retries)
            reader = csv.reader(
                self._lines(), delimiter=self.header.delimiter, skipinitialspace=True, strict=True
            )
            try:
                for cells in reader:
                    yield line, cells
                    line += len(self.taken)
                    self.taken, self.size = [], 0
                if not is_retry:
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
