"""Sessions of the pi coding agent: a header, then a line for each message or change."""

import re
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from .event_streams import member
from .stateful import Call, Log, Skipped, Unrecognised
from .turns import AgentReader, project_name, renamed, with_event

USAGE_NAMES = {
    "input": "uncached_tokens",
    "output": "output_tokens",
    "cacheRead": "cache_read_tokens",
    "cacheWrite": "cache_write_tokens",
    "cacheWrite1h": "write_1h_tokens",
    "reasoning": "reasoning_tokens",
    "totalTokens": "total_tokens",
}
# The words of `preceded_by`, by a message's role or a line's type.
EVENTS = {"user": "person", "compaction": "compact", "branch_summary": "rewound"}
EVENTS |= {"thinking_level_change": "effort_changed"}


class Message(msgspec.Struct, rename="camel", gc=False):
    role: str
    provider: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    stop_reason: str | None = None
    # When the request began, in milliseconds. The line's own time is its end.
    timestamp: float | None = None
    response_id: str | None = None


class Line(msgspec.Struct, rename="camel", gc=False):
    type: str
    timestamp: str
    id: str | None = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    message: Message | None = None
    # A record with either of these is of another format.
    usage: None = None
    response: None = None


decode_line = msgspec.json.Decoder(Line, strict=False).decode
find_header = re.compile(rb'\s*\{\s*"type":\s*"session",[^\n]*"cwd"').match


class PiReader(AgentReader):
    name = "pi"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.header: Line | None = None
        self.events = ""

    @staticmethod
    def claims(head: bytes) -> bool:
        return bool(find_header(head))

    def read(self, record: bytes) -> None:
        line = decode_line(record)
        message = line.message
        if line.type == "session" and line.cwd:
            self.header = line
        elif message and message.usage and "cacheRead" in message.usage:
            return self.take_answer(line, message, message.usage)
        elif not self.header or (message and message.usage):
            raise Unrecognised
        elif event := EVENTS.get(message.role if message else line.type):
            self.events = with_event(self.events, event)
        return self.log.skip("pi line with no usage")

    def take_answer(self, line: Line, message: Message, logged: dict[str, Any]) -> None:
        usage = renamed(logged, USAGE_NAMES)
        if not any(usage.values()):
            raise Skipped("failed call")
        header = self.header or Line("session", "")
        # A branch copies its parent's lines, so the name must come from the message alone.
        content = msgspec.json.encode((message.timestamp or line.timestamp, message.model, usage))
        call = Call(
            usage,
            started_at=message.timestamp,
            ended_at=line.timestamp,
            request_id=message.response_id or f"pi-{xxh3_128_hexdigest(content)[:24]}",
            model=message.model,
            provider=message.provider,
            workload=header.cwd and project_name(header.cwd),
            session_id=header.id,
            logged_usd=member(logged, "cost").get("total") or None,
        )
        if (header.parent_session or header.branched_from) and line.timestamp < header.timestamp:
            call.is_replay = True
        self.hold(call, self.events)
        self.events = "interrupted" if message.stop_reason == "aborted" else ""
