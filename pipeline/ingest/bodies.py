"""Request bodies with their text, read from the logs for `audit` and `explain`."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from ..config import Config
from ..locations import open_source
from ..prompts.body import Body, read_body
from .containers import read_batches, records_of
from .containers.batch import Batch, Block, UnreadableError
from .containers.envelopes import unwrap
from .finding import find_files
from .outcome import Piece

BODY_KEYS = (
    *("request", "request_body", "requestBody", "body", "params", "kwargs"),
    *("input", "inputBodyJson", "proxy_server_request"),
)
MAX_WRAPPERS = 4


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


def read_bodies(
    path: str, config: Config, skipped: Counter[str]
) -> Iterator[tuple[str, Body, dict[str, Any]]]:
    """Yield each body under a path, with where it is and the members of its wrappers."""
    for file in find_files([path], config):
        name = file.source.removeprefix(os.getcwd() + os.sep)
        try:
            with open_source(file.source, config) as stream:
                for batch in read_batches(stream):
                    skipped.update(reason for _, reason in batch.damaged)
                    for line, record in zip(batch.lines, batch.records, strict=True):
                        for body, context in bodies_in(record, skipped):
                            yield f"{name}:{line}", body, context
        except UnreadableError as error:
            skipped[str(error)] += 1


def bodies_in(
    record: bytes, skipped: Counter[str], depth: int = 0
) -> Iterator[tuple[Body, dict[str, Any]]]:
    try:
        if found := find_body(msgspec.json.decode(record), {}):
            yield found
            return
        reason = "no request body"
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        reason = "not a valid JSON body"
    inside = unwrap(record) if depth < MAX_WRAPPERS else None
    if inside is None:
        skipped[reason] += 1
    for inner in inside or ():
        yield from bodies_in(inner, skipped, depth + 1)


def find_body(value: Any, context: dict[str, Any]) -> tuple[Body, dict[str, Any]] | None:
    if isinstance(value, str) and value.startswith("{"):
        value = msgspec.json.decode(value)
    if not isinstance(value, dict):
        return None
    context = context | value
    for key in BODY_KEYS:
        # A Responses prompt is text, whatever it looks like.
        is_prompt = key == "input" and isinstance(value.get(key), str)
        if not is_prompt and (found := find_body(value.get(key), context)):
            return found
    if not (
        isinstance(value.get("messages", value.get("contents")), list)
        or isinstance(value.get("input"), str | list)
    ):
        return None
    # LiteLLM logs the tools and settings apart from the messages.
    parameters = value.get("model_parameters")
    members = parameters | value if isinstance(parameters, dict) else value
    return read_body(msgspec.json.encode(members)), context
