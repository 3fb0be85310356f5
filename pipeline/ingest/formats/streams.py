"""From a wrapper, a batch's envelope or a stream's events to the response with the usage."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec.structs import asdict, replace

from ...schema import Request
from .payloads import Response, Usage

# The events after `message_start` that change what a Claude stream is billed.
UPDATES = {"message_delta", "content_block_start", "message_stop"}
INPUT_COUNTS = {"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"}
MAX_INTERLEAVED = 16
MAX_OPEN_KEYS = 10_000

Start = TypeVar("Start")


def innermost(outer: Response) -> Response:
    """Return the response within, which is the record itself if that is flat or has none."""
    inner = outer.response or outer.body or outer.result or outer.stream
    if not inner and outer.type in {"message_start", "succeeded"}:
        inner = outer.message
    if inner is None and outer.metadata is None:
        return outer
    if isinstance(inner, Response):
        found = innermost(inner)
        if outer.type == "message_start" and found.usage:
            # The output count is a placeholder until a delta brings the true one.
            found.usage.output_tokens = None
    elif isinstance(inner, list):
        found = assemble(inner)
    elif outer.metadata and outer.metadata.usage:
        last = outer.metadata
        return replace(
            outer,
            usage=last.usage,
            metrics=last.metrics,
            converse_tier=last.service_tier,
            trace=last.trace,
        )
    else:
        return outer
    if outer.boto and not found.boto:
        found.boto = outer.boto
    return outer if has_usage(outer) and not has_usage(found) else found


def has_usage(response: Response) -> bool:
    gemini = response.gemini_usage
    return response.usage is not None or bool(gemini and gemini.prompt_token_count is not None)


def assemble(events: Iterable[Response]) -> Response:
    """Return the response that a stream amounts to. Counts are running totals: never added."""
    whole = Response(type="stream")
    for event in events:
        if event.type in UPDATES:
            whole = updated(whole, event)
        elif has_usage(found := innermost(event)) or (found.object and not has_usage(whole)):
            # Some servers leave these blank in the chunk that has the usage.
            for name in ("id", "model", "created", "service_tier"):
                setattr(found, name, getattr(found, name) or getattr(whole, name))
            whole = found
        elif event.type == "error" and not has_usage(whole):
            whole = event
        if event.invocation:
            whole.invocation = event.invocation
    if (metrics := whole.invocation) and not has_usage(whole):
        whole.usage = Usage(
            converse_input=metrics.input_token_count,
            converse_output=metrics.output_token_count,
            converse_read=metrics.cache_read_input_token_count,
            converse_write=metrics.cache_write_input_token_count,
        )
    return whole


def updated(message: Response, event: Response) -> Response:
    """Return a Claude message as it stands after a later event of its stream."""
    block = event.content_block
    if block and block.type == "fallback" and block.to:
        return replace(message, model=block.to.model or message.model)
    if event.usage:
        logged = {name: value for name, value in asdict(event.usage).items() if value is not None}
        # Gateways send zeros for the input in a delta, to mean that they have nothing to add.
        if message.usage and not any(logged.get(name) for name in INPUT_COUNTS):
            logged = {name: logged[name] for name in logged.keys() - INPUT_COUNTS}
        return replace(message, usage=replace(message.usage or Usage(), **logged))
    return replace(message, invocation=event.invocation) if event.invocation else message


@dataclass
class Stream(Generic[Start]):
    """A Claude stream as far as it has been read."""

    start: Start
    message: Response
    row: Request
    first_prompt_tokens: int


class OpenStreams(Generic[Start]):
    """Claude streams that are logged one event a line. Only their first event has an id."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, list[Stream[Start]]] = {}

    def open(self, key: Hashable, start: Start, message: Response, row: Request) -> None:
        streams = self.by_key.setdefault(key, [])
        streams.append(Stream(start, message, row, row.prompt_tokens))
        # Streams that were cut never close.
        del streams[:-MAX_INTERLEAVED]
        if len(self.by_key) > MAX_OPEN_KEYS:
            del self.by_key[next(iter(self.by_key))]

    def find(self, key: Hashable, event: Response) -> Stream[Start] | None:
        """Return the stream that an event belongs to: one with its input, else the latest."""
        streams = self.by_key.get(key)
        if not streams:
            return None
        if event.usage and len(streams) > 1:
            logged = input_counts(event.usage)
            streams.sort(key=lambda stream: input_counts(stream.message.usage) == logged)
        stream = streams[-1]
        if event.type == "message_stop" and stream.row.output_tokens is not None:
            streams.pop()
            if not streams:
                del self.by_key[key]
        return stream


def input_counts(usage: Usage | None) -> list[int]:
    return [getattr(usage, name, None) or 0 for name in INPUT_COUNTS]
