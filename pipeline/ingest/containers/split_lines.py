"""Long lines that Docker or Kubernetes cut into entries of 16 KiB, put together again."""

import re
from collections.abc import Iterator

import msgspec

from .batch import MAX_RECORD_BYTES, TOO_LARGE, Batch, Item, batched
from .syntax import NOT_JSON
from .wrappers import unwrap

# A character that Docker cut in two comes out a few bytes longer.
DOCKER_PART_SIZES = range(16384, 16400)

kubernetes_entry = re.compile(rb"(\S+) (stdout|stderr) ([PF]) ?").match
shipper_entry = re.compile(rb'\{(?:"\w+": ?(?:"[^"]*"|[\w.]+), ?)*"log": ?"').match


class Entry(msgspec.Struct):
    """A line of Docker's json-file driver or of Fluent Bit."""

    log: str
    stream: str = ""
    time: str | float | None = None
    logtag: str | None = None
    fluent_tag: str | None = msgspec.field(default=None, name="_p")

    @property
    def is_partial(self) -> bool:
        if tag := self.logtag or self.fluent_tag:
            return tag == "P"
        return not self.log.endswith("\n") and len(self.log.encode()) in DOCKER_PART_SIZES


decode_entry = msgspec.json.Decoder(Entry).decode


def is_container_log(head: bytes) -> bool:
    return bool(shipper_entry(head) or kubernetes_entry(head))


def rejoin(batches: Iterator[Batch]) -> Iterator[Batch]:
    return batched(rejoined_items(batches))


def rejoined_items(batches: Iterator[Batch]) -> Iterator[Item]:
    unfinished: dict[str, tuple[int, bytearray]] = {}  # by stream, as the two interleave
    for batch in batches:
        yield from batch.damaged
        for line, record in zip(batch.lines, batch.records, strict=True):
            entry = read_entry(record)
            if entry is None:
                yield line, record
                continue
            if not entry.is_partial and entry.stream not in unfinished:
                inside = unwrap(record)
                # Plain text is told from a record far sooner than its envelope is.
                for part in [record] if inside is None else inside or [entry.log.encode()]:
                    yield line, part
                continue
            first_line, text = unfinished.setdefault(entry.stream, (line, bytearray()))
            if len(text) <= MAX_RECORD_BYTES:
                text += entry.log.encode()
            if not entry.is_partial:
                del unfinished[entry.stream]
                whole = {"log": text.decode(), "time": entry.time}
                is_too_large = len(text) > MAX_RECORD_BYTES
                yield first_line, TOO_LARGE if is_too_large else msgspec.json.encode(whole)
    for first_line, _ in unfinished.values():
        yield first_line, "the last part of a long line is missing: the file is incomplete"


def read_entry(record: bytes) -> Entry | None:
    if prefix := kubernetes_entry(record):
        time, stream, tag, log = (
            part.decode(errors="replace") for part in (*prefix.groups(), record[prefix.end() :])
        )
        return Entry(log, stream, time, tag)
    try:
        return decode_entry(record)
    except NOT_JSON:
        return None
