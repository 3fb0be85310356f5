"""From a stream to chunks of UTF-8: decompression by magic bytes, then decoding."""

import codecs
import json
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from typing import Any, BinaryIO

from .batch import BLOCK_BYTES, MIB, UnreadableError

# A small first read keeps a one-record file from allocating a whole block.
HEAD_BYTES = 1 << 16
MAX_LAYERS = 3
# Logs compress 5 to 100 times. The allowances let any modest file through, however repetitive.
MAX_EXPANSION = 500
FREE_BYTES = 256 * MIB
FREE_RECORDS = 100_000

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd begins with a skippable frame
    b"BZh": "bzip2",
    b"\xfd7zXZ\x00": "xz",
}
COMPRESSED = tuple(CODECS)
# The libraries' file readers drop what was whole before damage, or ignore a damaged member.
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: (isal := import_module("isal.igzip_lib")).IgzipDecompressor(isal.DECOMP_GZIP),
    "zstd": lambda: import_module(ZSTD).ZstdDecompressor(),
    "bzip2": lambda: import_module("bz2").BZ2Decompressor(),
    "xz": lambda: import_module("lzma").LZMADecompressor(),
}


class Content:
    """A stream's bytes with every layer of compression taken off.

    A fault ends the chunks early and is kept in `failure`, so that readers finish what was whole.
    """

    def __init__(self, stream: BinaryIO) -> None:
        self.failure: str | None = None
        self.is_compressed = False
        # What the file turned out to be, from the outside in.
        self.layers: list[str] = []
        self.stream = stream
        self.stored_bytes = 0
        self.head, self.chunks = peek(self._read(stream))
        while self.head.startswith(COMPRESSED) and len(self.layers) < MAX_LAYERS:
            self.is_compressed = True
            codec = next(CODECS[magic] for magic in CODECS if self.head.startswith(magic))
            self.layers.append(codec)
            self.head, self.chunks = peek(self._expand(self.chunks, codec))

    def close(self) -> None:
        """Chunks that were left unread refer back to this, and would keep it in memory."""
        self.chunks = iter(())

    def decode(self) -> None:
        """Turn the text into UTF-8 with no byte-order mark, whose lines end in a line feed."""
        encoding = json.detect_encoding(self.head)
        if encoding != "utf-8":
            text = codecs.iterdecode(self.chunks, encoding, errors="replace")
            self.head, self.chunks = peek(map(str.encode, text))
        if b"\n" not in self.head and b"\r" in self.head[:-1]:  # a spreadsheet's "CSV (Macintosh)"
            self.head, self.chunks = peek(chunk.replace(b"\r", b"\n") for chunk in self.chunks)

    def check_bytes(self, size: int) -> None:
        """Refuse a file that has grown out of all proportion to what was read of it."""
        if size > FREE_BYTES + MAX_EXPANSION * self.stored_bytes:
            raise UnreadableError(bomb(f"expands more than {MAX_EXPANSION} times"))

    def check_records(self, count: int) -> None:
        """Refuse a compressed file with more records or lines than bytes to tell them apart."""
        if count > FREE_RECORDS + self.stored_bytes:
            raise UnreadableError(bomb("holds more lines or records than it has bytes"))

    def _read(self, stream: BinaryIO) -> Iterator[bytes]:
        while chunk := stream.read(HEAD_BYTES if self.stored_bytes < HEAD_BYTES else BLOCK_BYTES):
            self.stored_bytes += len(chunk)
            yield chunk

    def _expand(self, chunks: Iterator[bytes], codec: str) -> Iterator[bytes]:
        expanded = 0
        try:
            for chunk in decompress(chunks, codec):
                expanded += len(chunk)
                self.check_bytes(expanded)
                yield chunk
        except UnreadableError as error:
            self.failure = self.failure or str(error)


def bomb(symptom: str) -> str:
    return (
        f"the file {symptom}, like a decompression bomb, and the rest was not read; "
        "if it is a real log, decompress it first"
    )


def decompress(chunks: Iterator[bytes], codec: str) -> Iterator[bytes]:
    """Yield the content of every member, never more than a block at a time."""
    data = b""
    while data := data or next(chunks, b""):
        # Block devices and tar pad the last member with zeros.
        if not (data := data.lstrip(b"\0")):
            continue
        member = DECOMPRESSORS[codec]()
        while not member.eof:
            is_starved = member.needs_input and not (data := data or next(chunks, b""))
            try:
                content = member.decompress(data, BLOCK_BYTES)
            except Exception as error:  # each library raises a class of its own
                raise UnreadableError(f"{codec} data is corrupt from here on") from error
            data = b""
            if content:
                yield content
            elif is_starved and not member.eof:
                raise UnreadableError(f"{codec} data is cut short: the file is incomplete")
        data = member.unused_data


def peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return enough of the beginning to recognise the content by, and all the chunks."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= HEAD_BYTES:
            return head, chain([head], chunks)
    return head, iter([head] if head else [])
