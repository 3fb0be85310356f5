"""Request bodies with their text, read from the logs for `audit` and `explain`."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from ..config import Config
from ..locations import open_source
from ..prompts.body import Body, read_body
from .containers import read_batches, unwrap
from .finding import find_files
from .log import Log, LoggedBody, Piece
from .recognition import Recogniser

BODY_KEYS = (
    *("request", "request_body", "requestBody", "body", "params", "kwargs"),
    *("input", "inputBodyJson", "proxy_server_request"),
)
MAX_WRAPPERS = 4


def body_at(source: str, line: int, request_id: str, config: Config) -> LoggedBody | None:
    """Return the request body that a stored row was hashed from, if its log still has it."""
    log = Log(Piece(source))
    log.bodies = []
    recogniser = Recogniser(log, config)
    try:
        with open_source(source, config) as stream:
            for batch in read_batches(stream):
                wanted = [
                    record
                    for number, record in zip(batch.lines, batch.records, strict=True)
                    if number == line
                ]
                recogniser.take([line] * len(wanted), wanted)
                if batch.lines and batch.lines[-1] > line:
                    break
    except OSError:
        return None
    # The store and the other lines of the file may have added a suffix to the id.
    bodies = sorted(log.bodies, key=lambda logged: logged[0].request_id != request_id)
    return next((body for row, body in bodies if request_id.startswith(row.request_id or "")), None)


def read_bodies(
    path: str, config: Config, skipped: Counter[str]
) -> Iterator[tuple[str, Body, dict[str, Any]]]:
    """Yield each body under a path, with where it is and the members of its wrappers."""
    for file in find_files([path], config):
        name = file.source.removeprefix(os.getcwd() + os.sep)
        with open_source(file.source, config) as stream:
            for batch in read_batches(stream):
                skipped.update(reason for _, reason in batch.damaged)
                for line, record in zip(batch.lines, batch.records, strict=True):
                    for body, context in bodies_in(record, skipped):
                        yield f"{name}:{line}", body, context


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
    if not (isinstance(value.get("messages"), list) or isinstance(value.get("input"), str | list)):
        return None
    # LiteLLM logs the tools and settings apart from the messages.
    parameters = value.get("model_parameters")
    members = parameters | value if isinstance(parameters, dict) else value
    return read_body(msgspec.json.encode(members)), context
