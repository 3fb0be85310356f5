"""The bodies over 100 KB that Bedrock keeps in files of their own."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from msgspec import Raw

from ..paths import encode, members
from . import read_batches
from .batch import Batch, Block, Lines, Rows, UnreadableError
from .lines import as_batches
from .syntax import is_json

Open = Callable[[str], BinaryIO]

# The first record of a log, with both its bodies, is shorter than this.
HEAD_BYTES = 1 << 18
SIGN = b'BodyS3Path"'
# No step of the path can be `..`.
MOVED_BODY = re.compile(rb'/data/((?:\w[\w.-]*/)*\w[\w.-]*)"$')


def with_moved_bodies(blocks: Iterator[Block], source: str, open_file: Open) -> Iterator[Block]:
    is_bedrock = None
    for block in blocks:
        if isinstance(block, Rows) or is_bedrock is False:
            yield block
            continue
        text = block.text if isinstance(block, Lines) else b"".join(block.records)
        is_bedrock = is_bedrock or text.find(b"ModelInvocationLog", 0, HEAD_BYTES) >= 0
        if not (is_bedrock and SIGN in text):
            yield block
            continue
        for batch in as_batches(block):
            for line, record in zip(batch.lines, batch.records, strict=True):
                whole = completed(record, source, open_file) if SIGN in record else record
                yield Batch([line], [whole], (), line)
            yield Batch((), (), batch.damaged, batch.last_line)


def completed(record: bytes, source: str, open_file: Open) -> bytes:
    """Put in the large bodies from the `data` folder beside the log, and from nowhere else."""
    parts = members(record)
    folder = re.sub(r"[^/\\]*$", "", source)
    for side in "input", "output":
        fields = members(parts.get(side))
        if folder and (found := MOVED_BODY.search(fields.get(f"{side}BodyS3Path", b""))):
            path = f"{folder}data/{found[1].decode()}"
            for place in dict.fromkeys((path, path.removesuffix(".gz"))):
                absent = (FileNotFoundError, NotADirectoryError, PermissionError, UnreadableError)
                with suppress(*absent), open_file(place) as stream:
                    events = [each for batch in read_batches(stream) for each in batch.records]
                    body = events[0] if len(events) == 1 else b"[%b]" % b",".join(events)
                    if is_json(body):
                        parts[side] = Raw(encode(fields | {f"{side}BodyJson": Raw(body)}))
    return encode(parts) if parts else record
