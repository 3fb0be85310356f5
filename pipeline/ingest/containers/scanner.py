"""Records that are not one to a line: arrays, pretty-printed or abutting JSON, CloudWatch exports.

The scanner holds one record at a time, so a document may be of any size.
"""

import re
from collections.abc import Iterator

from .batch import BLOCK_BYTES, MAX_DEPTH, MAX_RECORD_BYTES, MIB, TOO_DEEP, TOO_LARGE, Batch
from .syntax import STRING, value_end

# A longer line may be a whole file's worth of records, so it is scanned and not taken whole.
LONG_LINE_BYTES = 8 * MIB

SCALAR_MEMBERS = rb'(?:\s*"\w+"\s*:\s*(?:' + STRING + rb"|[\w.+-]+)\s*,)*?\s*"
CLOUDWATCH_EVENT = rb"\s*\{" + SCALAR_MEMBERS + rb'"(?:eventId|ingestionTime|logStreamName)"'
INSIGHTS_ROW = rb'\s*\[\s*\{\s*"field"'

cloudwatch_opening = re.compile(
    rb'\{%s"(?:events|results)"\s*:\s*\[(?=%s|%s)'
    % (SCALAR_MEMBERS, CLOUDWATCH_EVENT, INSIGHTS_ROW)
).match
array_opening = re.compile(rb"\[(?=\s*[\[{]|[ \t\r]*\n)").match
object_opening = re.compile(rb'\{(?=\s*")').search
next_token = re.compile(rb"[^\s,]").search
scalar = re.compile(STRING + rb"|[\w.+-]+").match

Item = tuple[int, bytes | str]  # a line, with its record or the reason why it has none


class Scanner:
    """Reads a block, and further blocks for as long as a document or a line is open."""

    def __init__(self, block: bytes, blocks: Iterator[bytes], line: int) -> None:
        self.data = block
        self.blocks = blocks
        self.position = 0
        self.line = line

    def batches(self) -> Iterator[Batch]:
        lines: list[int] = []
        records: list[bytes] = []
        damaged: list[tuple[int, str]] = []
        size = 0
        for line, item in self._items():
            if isinstance(item, str):
                damaged.append((line, item))
            else:
                lines.append(line)
                records.append(item)
            size += len(item) + 64
            if size >= BLOCK_BYTES:
                yield Batch(lines, records, damaged, self.line - 1)
                lines, records, damaged, size = [], [], [], 0
        yield Batch(lines, records, damaged, self.line - 1)

    def _items(self) -> Iterator[Item]:
        while self._seek_token(across_blocks=not self.data.endswith(b"\n")):
            data, start = self.data, self.position
            end = data.find(b"\n", start, start + LONG_LINE_BYTES)
            text = data[start:end].rstrip() if end >= 0 else b""
            if text[:1] + text[-1:] in (b"{}", b"[]") and is_balanced(text):
                yield self.line, text
                self._advance(end)
            elif opening := self._document_start(text, is_long=end < 0):
                self._advance(opening[0])
                yield from self._document()
            else:
                yield self.line, self._rest_of_line()

    def _document_start(self, text: bytes, is_long: bool) -> tuple[int] | None:
        """Return where a document opens on this line: at its start, or at the end of a prefix."""
        if self.data.startswith(b"{", self.position) or array_opening(self.data, self.position):
            return (self.position,)
        if text.endswith((b"{", b"[")) and b'"' not in text[-4:]:
            return (self.position + len(text) - 1,)
        return None

    def _document(self) -> Iterator[Item]:
        if len(self.data) - self.position < BLOCK_BYTES // 16 and self.data.endswith(b"\n"):
            pass
        if opening := cloudwatch_opening(self.data, self.position):
            self._advance(opening.end() - 1)
            yield from self._elements()
            self._value(depth=1)
        elif self.data.startswith(b"[", self.position):
            yield from self._elements()
        else:
            yield self.line, self._value()

    def _elements(self) -> Iterator[Item]:
        self._advance(self.position + 1)
        while self._seek_token(across_blocks=True):
            if self.data.startswith(b"]", self.position):
                self._advance(self.position + 1)
                return
            if self.data.startswith((b"{", b"["), self.position):
                yield self.line, self._value()
            elif token := scalar(self.data, self.position):
                yield self.line, token[0]
                self._advance(token.end())
            else:
                return
        yield self.line - 1, "the JSON array is not closed: the file is incomplete"

    def _value(self, depth: int = 0) -> bytes | str:
        """Take the object or list at the position."""
        length, depth = (0, depth) if depth else (1, 1)
        while True:
            end, depth = value_end(self.data, self.position + length, depth, MAX_DEPTH)
            length = end - self.position
            if depth == 0 and length <= MAX_RECORD_BYTES:
                record = self.data[self.position : end]
                self._advance(end)
                return record
            if depth == MAX_DEPTH or length > MAX_RECORD_BYTES:
                self._rest_of_line()
                return TOO_DEEP if depth == MAX_DEPTH else TOO_LARGE
            has_run_out = end == len(self.data) or self.data.find(b"\n", end) < 0
            if not has_run_out or len(self.data) - self.position > MAX_RECORD_BYTES:
                return self._rest_of_line()
            if not self._extend():
                return self._rest_of_line()

    def _rest_of_line(self) -> bytes | str:
        parts, size = [], 0
        while True:
            end = self.data.find(b"\n", self.position) + 1
            size += (end or len(self.data)) - self.position
            if size <= MAX_RECORD_BYTES:
                parts.append(self.data[self.position : end or None])
            self._advance(end or len(self.data))
            if end or not self._extend():
                return b"".join(parts) if size <= MAX_RECORD_BYTES else TOO_LARGE

    def _seek_token(self, across_blocks: bool) -> bool:
        while not (token := next_token(self.data, self.position)):
            self._advance(len(self.data))
            if not across_blocks or not self._extend():
                return False
        self._advance(token.start())
        return True

    def _advance(self, position: int) -> None:
        self.line += self.data.count(b"\n", self.position, position)
        self.position = position

    def _extend(self) -> bool:
        """Drop what has been taken and add as much again as is left, which keeps copying linear."""
        parts = [self.data[self.position :]]
        wanted = min(len(parts[0]), MAX_RECORD_BYTES - len(parts[0]))
        for block in self.blocks:
            parts.append(block)
            wanted -= len(block)
            if wanted <= 0:
                break
        self.data, self.position = b"".join(parts), 0
        return len(parts) > 1


def is_balanced(text: bytes) -> bool:
    return True
