"""Long lines that Docker or Kubernetes cut into entries of 16 KiB, put together again."""

import re
from collections.abc import Iterator

import msgspec

from .batch import MAX_RECORD_BYTES, TOO_LARGE, Batch, Item, Lines, batched
from .lines import as_batches
from .syntax import NOT_JSON

# A character that Docker cut in two comes out a few bytes longer.
DOCKER_PART_SIZES = range(16384, 16400)

kubernetes_entry = re.compile(rb"(\S+) (stdout|stderr) ([PF]) ?").match
shipper_entry = re.compile(rb'\{(?:"\w+": ?(?:"[^"]*"|[\w.]+), ?)*"log": ?"').match


class Entry(msgspec.Struct):
    """A line of Docker's json-file driver or of Fluent Bit."""

    log: str
    stream: str = ""
    logtag: str | None = None
    fluent_tag: str | None = msgspec.field(default=None, name="_p")

    @property
    def is_partial(self) -> bool:
        if tag := self.logtag or self.fluent_tag:
            return tag == "P"
        return not self.log.endswith("\n") and len(self.log.encode()) in DOCKER_PART_SIZES


decode_entry = msgspec.json.Decoder(Entry).decode


def is_container_log(head: bytes) -> bool:
    if head.startswith(b"{"):
        # Looking for the key first spares most files the pattern.
        return b'"log' in head[:1000] and bool(shipper_entry(head))
    return bool(kubernetes_entry(head))


def rejoin(blocks: Iterator[Batch | Lines]) -> Iterator[Batch]:
    return batched(rejoined_items(batch for block in blocks for batch in as_batches(block)))


def rejoined_items(batches: Iterator[Batch]) -> Iterator[Item]:
    unfinished: dict[str, tuple[int, bytearray]] = {}  # by stream, as the two interleave
    for batch in batches:
        yield from batch.damaged
        for line, record in zip(batch.lines, batch.records, strict=True):
            entry = read_entry(record)
            if entry is None or not (entry.is_partial or entry.stream in unfinished):
                yield line, record
                continue
            first_line, text = unfinished.setdefault(entry.stream, (line, bytearray()))
            if len(text) <= MAX_RECORD_BYTES:
                text += entry.log.encode()
            if not entry.is_partial:
                del unfinished[entry.stream]
                yield (
                    first_line,
                    TOO_LARGE if len(text) > MAX_RECORD_BYTES else refill(record, text),
                )
    for first_line, _ in unfinished.values():
        yield first_line, "the last part of a long line is missing: the file is incomplete"


def read_entry(record: bytes) -> Entry | None:
    if prefix := kubernetes_entry(record):
        log = record[prefix.end() :].decode(errors="replace")
        return Entry(log, prefix[2].decode(), prefix[3].decode())
    try:
        return decode_entry(record)
    except NOT_JSON:
        return None


def refill(last_entry: bytes, text: bytearray) -> bytes:
    """Put a whole line in the envelope of its last part, whose labels a mapping may name."""
    if prefix := kubernetes_entry(last_entry):
        return prefix[0] + text
    envelope = msgspec.json.decode(last_entry.decode(errors="replace"), type=dict[str, msgspec.Raw])
    return msgspec.json.encode(envelope | {"log": text.decode()})
