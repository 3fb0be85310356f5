"""Providers' responses as applications log them: bare, flat or in a wrapper."""

from contextlib import suppress
from datetime import UTC, tzinfo

import msgspec

from ...config import find_zone
from ...schema import RESTATED, Request
from ..counts import first_known, flag
from ..log import filled_from
from ..models import Endpoint, endpoint
from ..reader import Reader, Skipped, Unreadable, Unrecognised
from ..spellings import decode_fields, members, respell
from ..times import Time, elapsed_ms, set_end, set_start
from .calls import is_routed, response_row
from .claude import extra_calls
from .payloads import Response, Usage
from .streams import UPDATES, OpenStreams, has_usage, innermost, updated
from .wrappers import Record, label, requested_model, takes_wrapper_id

NO_ENDPOINT = Endpoint()
STREAM_START = b"message_start"
# Several, so that the word in a response's text cannot hide the start of its stream.
STREAMS_RECALLED = 50
STREAM_EVENT = "stream event without usage"
FAILURES = ("error", "errored", "canceled", "expired", "failed", "cancelled")
EVENT_TYPES = ("message_", "content_block_", "ping", "response.", "keepalive")
EVENT_KEYS = {
    *("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"),
    *("candidates", "prompt_filter_results"),
}

decode_usage = msgspec.json.Decoder(Usage, strict=False).decode


class ResponseReader(Reader):
    # Rows take the name of their API. This one is for counts in no API's shape.
    name = "home_made"
    layer = "application"
    shapes = (Record,)

    def begin(self) -> None:
        self.zone = find_zone(self.config.mapping.timezone)
        self.set_time = set_logged_end if self.config.mapping.time_is == "end" else set_start
        self.open_streams: OpenStreams[Record] | None = None

    def read(self, record: Record) -> None:
        response: Response = record
        if record.usage is None or record.response is not None:
            response = innermost(record)
        if response.type in UPDATES:
            self.continue_stream(record, response)
            return
        if response.usage is None and not has_usage(response):
            response.usage = self.flat_usage(record, response)
        elif response.type == "result" and record.session_id and not record.model:
            raise Skipped("Claude Code result, which sums calls that its transcript has")
        row = self.row(record, response)
        self.add(row)
        if record.request:
            self.log.attach_body(row, record.request)
        if row.output_tokens is None and STREAM_START in self.log.record:
            record.request = None  # a stream that is never closed must not keep its body
            self.streams().open(stream_key(record), record, response, row)
        if response.usage and response.usage.iterations:
            self.add_extra_calls(response.usage, row)

    def add_extra_calls(self, usage: Usage, row: Request) -> None:
        for extra in extra_calls(usage, row):
            self.add(extra)

    def row(self, record: Record, response: Response) -> Request:
        where = endpoint(record.url) if record.url else NO_ENDPOINT
        asked = where.model or record.converse_model or record.model_id
        if response is not record:
            asked = asked or record.model
        if record.request and not asked and (where.provider == "bedrock" or not response.model):
            asked = requested_model(record.request)
        provider = None if record.provider and is_routed(record) else record.provider
        row = response_row(response, asked, provider or where.provider)
        if record.custom_id and response is not record:
            row.tier = "batch"
        if where is not NO_ENDPOINT:
            row.region, row.deployment = where.region, row.deployment or where.deployment
        label(row, record)
        logged = record.timestamp
        if logged is None:
            logged = record.started_at or record.ts or record.time or record.at_timestamp
        self.set_time(row, logged, self.zone)
        if row.started_at is None:
            self.use_other_time(row, record, response)
        if response.completed_at and row.latency_ms is None:
            row.latency_ms = elapsed_ms(row, response.completed_at, self.zone)
        if record.request_id and takes_wrapper_id(row, record.request_id):
            row.request_id = record.request_id
            self.log.reused_ids.tell_apart(row)
        return row

    def use_other_time(self, row: Request, record: Record, response: Response) -> None:
        """Fall back on the provider's clock, then a log shipper's. Zero means no time."""
        headers = response.boto and response.boto.headers
        created = response.created or response.created_at or response.create_time
        if created := created or record.created_at:
            set_start(row, created, self.zone)
        elif ended := (headers and headers.date) or record.container_time:
            set_end(row, ended, self.zone)

    def streams(self) -> OpenStreams[Record]:
        if self.open_streams is None:
            self.open_streams = OpenStreams()
            self.recall(self, STREAM_START, STREAMS_RECALLED)
        return self.open_streams

    def continue_stream(self, record: Record, event: Response) -> None:
        """Take an event of a Claude stream that is logged one event a line."""
        stream = self.streams().find(stream_key(record), event)
        if stream is None:
            if event.usage:
                raise Unreadable("a message_delta with no message_start before it")
            raise Skipped(STREAM_EVENT)
        message = updated(stream.message, event)
        if message is stream.message:
            raise Skipped(STREAM_EVENT)
        row = self.row(stream.start, message)
        if row.prompt_tokens < stream.first_prompt_tokens:
            # Of two copies, the store would otherwise keep the higher counts.
            flag(row, RESTATED)
        self.log.amend(stream.row, filled_from(stream.row, row))
        stream.message, stream.row = message, row
        if event.usage and event.usage.iterations:
            self.add_extra_calls(event.usage, row)

    def flat_usage(self, record: Record, response: Response) -> Usage:
        """Return the counts at a record's top level, or raise the reason why it has none."""
        text = self.log.record
        if response.type and response.type.startswith(EVENT_TYPES):
            raise Skipped(STREAM_EVENT)
        with suppress(msgspec.ValidationError):
            if is_call(usage := decode_usage(text), record):
                return usage
        fields = decode_fields(text)
        if any(key.lower().endswith("tokens") for key in fields):
            usage = decode_usage(respell(fields, Usage))
            if is_call(usage, record):
                return usage
        event = fields if response is record else members(fields.get("response"))
        if not EVENT_KEYS.isdisjoint(event):
            raise Skipped(STREAM_EVENT)
        raise without_usage(record, response)


def set_logged_end(row: Request, logged: Time | None, zone: tzinfo = UTC) -> None:
    set_end(row, logged, zone)
    if row.started_at is not None and row.latency_ms is None:
        flag(row, "the time is the end and no latency is logged: read as the start")


def is_call(usage: Usage, record: Record) -> bool:
    """Tell counts of a call from other numbers, such as the answer of a token counter."""
    inputs = (usage.input_tokens, usage.prompt_tokens, usage.uncached_tokens, usage.converse_input)
    output = first_known(usage.output_tokens, usage.completion_tokens, usage.converse_output)
    return first_known(*inputs) is not None and (output is not None or bool(record.model))


def without_usage(record: Record, response: Response) -> Exception:
    """Return what to make of a record that has no counts."""
    if record.type and record.camel_session_id:
        return Unrecognised()  # perhaps a transcript's line, which is for its own format to judge
    for part in (response, record):
        has_error = bytes(part.error) not in (b"", b"null", b"false", b'""')
        if has_error or part.type in FAILURES or part.status in FAILURES:
            return Skipped("failed call")
    is_chunk = response.object == "chat.completion.chunk"
    if isinstance(record.response, list) and is_chunk:
        return Unreadable("the stream has no usage: set stream_options.include_usage")
    if isinstance(record.response, list) or response.type == "stream":
        return Unreadable("the stream ended before its usage")
    if is_chunk or (record.type or "").startswith(EVENT_TYPES):
        return Skipped(STREAM_EVENT)
    if response.status in ("queued", "in_progress"):
        return Skipped("unfinished response")
    if response.type == "message" or response.object in ("chat.completion", "response"):
        return Unrecognised("the response has no usage")
    if record.request and response is record:
        return Unrecognised("the record has a request and no usage")
    return Unrecognised()


def stream_key(record: Record) -> tuple[str | None, ...]:
    return record.request_id, record.session_id, record.workload
