"""Bedrock's model invocation logs: counts in the envelope, the rest in the logged bodies."""

import re
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec import Raw

from ...locations import open_source
from ...prompts import Body
from ...schema import Request
from ..containers import read_batches
from ..counts import Count
from ..labels import safe_label, tags_json
from ..models import name_model
from ..reader import Reader, Skipped, Unreadable, Unrecognised
from ..spellings import fold, members, unquote
from ..times import Time, set_start
from .calls import response_row
from .claude import extra_calls
from .converse import bedrock_counts
from .payloads import CamelPart, Response
from .streams import assemble, has_usage, innermost

NO_GENERATION = {"CountTokens", "ApplyGuardrail", "Rerank"}
NOT_TEXT = re.compile(r"embed|rerank|image|canvas|reel|stability\.|guardrail")
# No step of the path can be `..`.
MOVED_BODY = re.compile(r"/data/((?:\w[\w.-]*/)*\w[\w.-]*)$")
# The keys of `requestMetadata` that fill a column, in any case and with or without underscores.
# Of several for one column, the last here wins.
TAG_COLUMNS = {
    **dict.fromkeys(("project", "service", "application", "app", "workload"), "workload"),
    **dict.fromkeys(("conversationid", "sessionid"), "session_id"),
    "prefixid": "prefix_id",
    "team": "team",
}

decode_body = msgspec.json.Decoder(Response | list[Response] | None, strict=False).decode


class Identity(CamelPart):
    arn: str | None = None


class Input(CamelPart):
    input_body_json: Body | str | None = None
    input_token_count: Count | None = None
    cache_read_input_token_count: Count | None = None
    cache_write_input_token_count: Count | None = None
    input_body_s3_path: str | None = None


class Output(CamelPart):
    output_body_json: Raw = Raw()
    output_token_count: Count | None = None
    output_body_s3_path: str | None = None


class Invocation(CamelPart):
    schema_type: Literal["ModelInvocationLog"]
    timestamp: Time | None = None
    account_id: str | None = None
    identity: Identity | None = None
    region: str | None = None
    inference_region: str | None = None
    request_id: str | None = None
    operation: str | None = None
    model_id: str | None = None
    request_metadata: Raw = Raw()
    input: Input | None = None
    output: Output | None = None
    error_code: str | None = None


NO_INPUT, NO_OUTPUT = Input(), Output()


class InvocationLogReader(Reader):
    name = "bedrock_log"
    layer = "provider"
    shapes = (Invocation,)

    def read(self, record: Invocation) -> None:
        sent, received = record.input or NO_INPUT, record.output or NO_OUTPUT
        if not generates_text(record.model_id) or record.operation in NO_GENERATION:
            raise Skipped("not a text generation call")
        path = received.output_body_s3_path
        response = response_in(self.moved(path) if path else received.output_body_json)
        row = counts(sent, received, response, record.model_id)
        if row is None or (record.error_code and not row.output_tokens):
            if record.error_code or (response and b"uardrail" in self.log.record):
                raise Skipped("failed call")
            raise Unreadable("the invocation has no token counts")
        row.format = self.name
        row.request_id = record.request_id or row.request_id
        set_start(row, record.timestamp)
        row.account = record.account_id
        row.region = record.inference_region or record.region
        if record.identity and record.identity.arn:
            row.workload, row.user = caller(record.identity.arn)
        if record.request_metadata:
            for column, value in read_tags(bytes(record.request_metadata)):
                setattr(row, column, value)
        self.add(row)
        path = sent.input_body_s3_path
        if body := self.moved(path) if path else sent.input_body_json:
            self.log.attach_body(row, body)
        if response and response.usage and response.usage.iterations:
            for extra in extra_calls(response.usage, row):
                self.add(extra)

    def moved(self, s3_path: str) -> bytes:
        """Return a large body from the `data` folder beside the log, and from nowhere else."""
        name = MOVED_BODY.search(s3_path)
        folder = re.sub(r"[^/\\]*$", "", self.log.source)
        if not name or not folder:
            return b""
        for place in (f"{folder}data/{name[1]}", f"{folder}data/{name[1].removesuffix('.gz')}"):
            try:
                with open_source(place, self.config) as stream:
                    parts = [part for batch in read_batches(stream) for part in batch.records]
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            except OSError as error:
                self.log.outcome.error = f"a body in data/ could not be read: {error}"
                break
            return parts[0] if len(parts) == 1 else b"[" + b",".join(parts) + b"]"
        return b""


@lru_cache(maxsize=1024)
def generates_text(model_id: str | None) -> bool:
    return not NOT_TEXT.search(model_id or "") or "-profile/" in (model_id or "")


def response_in(body: Raw | bytes) -> Response | None:
    """Return the logged response. Some models' bodies are of no API that is known here."""
    if not body:
        return None
    try:
        logged = decode_body(body)
    except msgspec.DecodeError:
        inner = unquote(bytes(body)) if bytes(body).startswith(b'"') else b""
        return response_in(inner) if inner.startswith((b"{", b"[")) else None
    if isinstance(logged, Response):
        return innermost(logged)
    return None if logged is None else assemble(logged)


def counts(
    sent: Input, received: Output, response: Response | None, model_id: str | None
) -> Request | None:
    """Take the counts from the envelope, and from the body whatever the envelope lacks."""
    told = None
    if response and has_usage(response):
        try:
            told = response_row(response, model_id, "bedrock")
        except (Unrecognised, Skipped):
            told = None
    if sent.input_token_count is None:
        return told
    read, write = sent.cache_read_input_token_count, sent.cache_write_input_token_count
    if told is None:
        row = bedrock_counts(
            sent.input_token_count, read, write, received.output_token_count, None, model_id
        )
        name_model(row, model_id, "bedrock")
        return row
    if received.output_token_count is not None:
        told.output_tokens = received.output_token_count
    # For OpenAI's APIs, whose input count holds the cache, only the body's convention is known.
    if told.format in ("claude", "converse") and "gpt" not in (model_id or ""):
        told.uncached_tokens = sent.input_token_count
        told.cache_read_tokens = read = told.cache_read_tokens if read is None else read
        if write is not None and write != told.cache_write_tokens:
            told.cache_write_tokens = write
            told.write_5m_tokens = told.write_1h_tokens = None
        told.prompt_tokens = told.uncached_tokens + (read or 0) + (told.cache_write_tokens or 0)
    return told


@lru_cache(maxsize=4096)
def caller(arn: str) -> tuple[str | None, str | None]:
    """Return the role or user in an IAM ARN, and who acted under it."""
    kind, *names = arn.rpartition(":")[2].split("/")
    if not names:
        return None, kind
    return (names[0] if kind == "assumed-role" else names[-1]), names[-1]


@lru_cache(maxsize=4096)
def read_tags(logged: bytes) -> list[tuple[str, str | None]]:
    """Return the columns that `requestMetadata` fills, with their values."""
    tags = {name: msgspec.json.decode(value) for name, value in members(Raw(logged)).items()}
    named = {fold(name): value for name, value in tags.items() if isinstance(value, str) and value}
    labels = [(TAG_COLUMNS[name], safe_label(named[name])) for name in TAG_COLUMNS if name in named]
    return [("tags", tags_json(tags)), *labels]
