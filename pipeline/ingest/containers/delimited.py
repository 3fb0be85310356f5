"""CSV and TSV exports, as columns of text."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from .batch import (
    BLOCK_BYTES,
    HALF_WRITTEN,
    MAX_RECORD_BYTES,
    TOO_LARGE,
    TOTALS,
    Rows,
    UnreadableError,
)

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 20
COMPARED_ROWS = 3
NULLS = frozenset({"", "NULL", "null", "None", "NaN", "nan", "\\N"})
TOTALS_LABEL = r"(?i)^\s*((grand |sub-?)?totals?|sum):?\s*$"

column_name = re.compile(r"(?:[^\W\d]|[@$#])[^{}\"=:,;\t|]{0,80}").fullmatch
telling_name = re.compile(r"token|usage|response|message", re.IGNORECASE).search
json_outside_a_cell = re.compile(rb'^[^\t"\n]*+(?<=\{)(?<![,;|]\{)"\w', re.MULTILINE).search

csv.field_size_limit(MAX_RECORD_BYTES)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    # Arrow takes a quote after a space for part of the cell.
    is_padded: bool


def find_header(head: bytes) -> Header | None:
    """Return the row of column names, which titles may precede. None if the text is no table."""
    if json_outside_a_cell(head):
        return None
    lines = head.decode(errors="replace").split("\n")[: MAX_TITLE_ROWS + COMPARED_ROWS]
    headers = []
    for mark in DELIMITERS:
        rows = [
            Header(line, mark, cells_of(text, mark), f"{mark} " in text)
            for line, text in enumerate(lines, 1)
        ]
        rows = [row for row in rows if any(row.names)]
        for index, row in enumerate(rows):
            widths = {len(below.names) for below in rows[index + 1 :][:COMPARED_ROWS]}
            if is_header(row.names, widths):
                headers.append(row)
    if not headers:
        return None
    # The widest is no title. Where exports were joined, an earlier one has some of its names.
    widest = max(headers, key=lambda header: sum(map(bool, header.names)))
    return next(
        each
        for each in headers
        if len(set(each.names) & set(widest.names) - {""}) > 1 or each is widest
    )


def is_header(cells: list[str], widths_below: set[int]) -> bool:
    names = [cell for cell in cells if cell]
    if len(names) < 2 or not all(map(column_name, names)):
        return False
    if any(map(telling_name, names)):
        return len(cells) in widths_below or len(widths_below) < 2
    return len(cells) in widths_below and len(names) > 2


def cells_of(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def delimited_rows(chunks: Iterator[bytes], header: Header) -> Iterator[Rows]:
    """Yield a table a block at a time. Arrow reads each block that has one sound row a line."""
    text = Text(chunks)
    for _ in range(header.line):
        text.next_line()
    while block := text.peek():
        if len(set(filter(None, header.names))) < sum(map(bool, header.names)):
            raise UnreadableError(
                f"two columns on line {header.line} have the same name: rename one"
            )
        if (table := regular_rows(block, header)) is None:
            rows, header = irregular_rows(text, header, text.position + len(block))
            yield rows
        else:
            lines = range(text.line + 1, text.line + len(table) + 1)
            text.skip(len(block), len(table))
            yield Rows(lines, table, (), text.line, header.delimiter)


class Text:
    """A stream that can be taken by the block or by the line."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = chunks
        self.buffer = BytesIO()
        # The bytes and the lines taken so far.
        self.position = self.line = 0

    def peek(self) -> bytes:
        """Return the whole lines at hand, else the start of a long or unfinished one."""
        data = self.buffer.read()
        data += next(self.chunks, b"") if len(data) < BLOCK_BYTES else b""
        self.buffer = BytesIO(data)
        return data[: data.rfind(b"\n") + 1 or None]

    def skip(self, size: int, lines: int) -> None:
        self.buffer.seek(size)
        self.position += size
        self.line += lines

    def next_line(self) -> bytes:
        """Return a line, without most of one that is over the limit."""
        parts = [self.buffer.readline()]
        size = len(parts[0])
        while not parts[-1].endswith(b"\n") and (chunk := next(self.chunks, b"")):
            self.buffer = BytesIO(chunk)
            part = self.buffer.readline()
            parts.append(part if size <= MAX_RECORD_BYTES else part[-1:])
            size += len(part)
        self.position += size
        self.line += bool(size)
        return b"".join(parts)


def regular_rows(block: bytes, header: Header) -> pa.Table | None:
    if header.is_padded or not block.endswith(b"\n"):
        return None
    keys = [name or f" {index}" for index, name in enumerate(header.names)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(block),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(block)),
            arrow_csv.ParseOptions(delimiter=header.delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=list(NULLS),
                strings_can_be_null=True,
                include_columns=[name for name in header.names if name],
            ),
        )
    except pa.ArrowInvalid:
        return None
    first = pc.coalesce(*table.columns).fill_null("total")
    is_no_call = pc.or_(
        pc.match_substring_regex(first, TOTALS_LABEL),
        pc.or_(
            *(
                pc.is_in(column, pa.array(table.column_names))
                for column in (first, table.columns[-1])
            )
        ),
    )
    is_regular = len(table) == block.count(b"\n") and not pc.any(is_no_call).as_py()
    return table if is_regular and (b'"' not in block or block.count(b'"') % 2 == 0) else None


def irregular_rows(text: Text, header: Header, until: int) -> tuple[Rows, Header]:
    """Read row by row: cells may span lines, and a stray quote costs one row, not the rest.

    Where exports were joined, stop at the next one's header, and return that for what follows.
    """
    lines, rows, damaged = [], [], []
    width, following = len(header.names), header
    # Lines that a broken row swallowed. They are read singly, so none is read a third time.
    retries: deque[bytes] = deque()
    while retries or text.position < until:
        line = text.line - len(retries) + 1
        taken: list[bytes] = []
        source = iter([retries.popleft()]) if retries else iter(text.next_line, b"")
        reader = csv.reader(
            decoded(source, taken), delimiter=header.delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = [cell.strip("\ufeff \t\r\n") for cell in next(reader)]
        except csv.Error:
            is_too_large = len(taken[0]) > MAX_RECORD_BYTES
            fault = TOO_LARGE if is_too_large else "the row's quotes do not match"
            damaged.append((line, fault if taken[0].endswith(b"\n") else HALF_WRITTEN))
            retries.extend(taken[1:])
            continue
        if not any(cells) or cells == header.names:
            continue
        if len(set(filter(None, cells)) & set(header.names)) * 2 > len(cells) and not retries:
            following = header._replace(line=line, names=cells)
            break
        if len(cells) < width and not taken[-1].endswith(b"\n"):
            damaged.append((line, HALF_WRITTEN))
        elif len(cells) < width or any(cells[width:]):
            damaged.append((line, f"the row has {len(cells)} cells and the header has {width}"))
        elif "" in cells and re.match(TOTALS_LABEL, next(filter(None, cells))):
            damaged.append((line, TOTALS))
        else:
            lines.append(line)
            rows.append(cells)
    columns = {
        name: pa.array([None if row[index] in NULLS else row[index] for row in rows], pa.string())
        for index, name in enumerate(header.names)
        if name
    }
    return Rows(lines, pa.table(columns), damaged, text.line, header.delimiter), following


def decoded(lines: Iterator[bytes], taken: list[bytes]) -> Iterator[str]:
    size = 0
    for line in lines:
        taken.append(line)
        if (size := size + len(line)) > MAX_RECORD_BYTES:
            raise csv.Error
        yield line.decode(errors="replace")
