"""Request bodies with their text, read from the logs for `audit` and `explain`."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from ..config import Config
from ..locations import open_source
from ..prompts.body import Body, read_body
from .containers import read_batches, records_of
from .containers.batch import Batch, Block, UnreadableError
from .containers.envelopes import unwrap
from .containers.syntax import NOT_JSON, is_json
from .finding import find_files
from .outcome import Piece
from .paths import Members, members

BODY_KEYS = (
    *("request", "request_body", "requestBody", "body", "params", "kwargs"),
    *("input", "inputBodyJson", "proxy_server_request"),
)
MODEL_KEYS = ("url", "modelId", "model")
MAX_WRAPPERS = 4

# A body, with what its wrappers say of the model.
Found = tuple[Body, dict[str, Any]]


def body_at(source: str, line: int, request_id: str, config: Config) -> Body | None:
    """Return the request body that a stored row was hashed from, if its log still has it."""
    from .read import Reading

    reading = Reading(config, lambda table, kind: None)
    reading.bodies = []
    piece = Piece(source)
    blocks = reading.blocks(piece, partial(open_source, source, config))
    reading.read_blocks(piece, blocks_at(blocks, line))
    reading.flush(is_reading=False)
    # The store may have added a suffix to the id, or taken the id from another log of the call.
    bodies = sorted(reading.bodies, key=lambda logged: logged[0] != request_id)
    named = [body for name, body in bodies if name and request_id.startswith(name)]
    return next(iter(named), bodies[0][1] if len(bodies) == 1 else None)


def blocks_at(blocks: Iterator[Block], line: int) -> Iterator[Batch]:
    for block in blocks:
        if block.last_line >= line:
            for batch in records_of(block):
                pairs = zip(batch.lines, batch.records, strict=True)
                records = [record for number, record in pairs if number == line]
                yield Batch([line] * len(records), records, (), line)
            if block.last_line > line:
                return


def read_bodies(path: str, config: Config, skipped: Counter[str]) -> Iterator[tuple[str, Found]]:
    """Yield each body under a path, with where it is and what its wrappers say of the model."""
    for file in find_files([path], config):
        name = file.source.removeprefix(os.getcwd() + os.sep)
        try:
            with open_source(file.source, config) as stream:
                for batch in read_batches(stream):
                    skipped.update(reason for _, reason in batch.damaged)
                    for line, record in zip(batch.lines, batch.records, strict=True):
                        yield from ((f"{name}:{line}", each) for each in bodies_in(record, skipped))
        except UnreadableError as error:
            skipped[str(error)] += 1


def bodies_in(record: bytes, skipped: Counter[str], depth: int = 0) -> Iterator[Found]:
    with suppress(*NOT_JSON):
        if found := find_body(members(record), {}):
            yield found
            return
    inside = unwrap(record) if depth < MAX_WRAPPERS else None
    if inside is None:
        skipped["no request body" if is_json(record) else "not a valid JSON body"] += 1
    for inner in inside or ():
        yield from bodies_in(inner, skipped, depth + 1)


def find_body(parts: Members, around: Members) -> Found | None:
    def begins(key: str) -> bytes:
        return bytes(memoryview(parts.get(key, b""))[:1])

    around = around | parts
    for key in BODY_KEYS:
        # A Responses prompt is text, whatever it looks like.
        is_wrapped = begins(key) == b"{" or (begins(key) == b'"' and key != "input")
        if is_wrapped and (found := find_body(members(parts[key]), around)):
            return found
    if b"[" not in map(begins, ("messages", "contents", "input")) and begins("input") != b'"':
        return None
    # LiteLLM logs the tools and settings apart from the messages.
    body = read_body(msgspec.json.encode(members(parts.get("model_parameters")) | parts))
    return body, {key: msgspec.json.decode(around[key]) for key in MODEL_KEYS if key in around}
