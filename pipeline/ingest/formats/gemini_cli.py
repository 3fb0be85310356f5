"""Sessions of Gemini CLI: one object with all their messages, or a header and a line for each."""

import re
from typing import Any

import msgspec
from msgspec import field

from .stateful import Call, Log, Unrecognised
from .turns import AgentReader, renamed, with_event

USAGE_NAMES = {"input": "prompt_tokens", "output": "output_tokens", "total": "total_tokens"}
USAGE_NAMES |= {"cached": "cache_read_tokens", "thoughts": "thoughts_token_count"}
USAGE_NAMES |= {"tool": "tool_use_prompt_token_count"}
NO_USAGE = "Gemini CLI message with no usage"


class ToolCall(msgspec.Struct, gc=False):
    timestamp: str | None = None


class Entry(msgspec.Struct, rename="camel", gc=False):
    """A session, a message, or a change to either."""

    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    model: str | None = None
    tokens: dict[str, Any] | None = None
    tool_calls: list[ToolCall] = []
    session_id: str | None = None
    last_updated: str | None = None
    project_hash: str | None = None
    messages: "list[Entry]" = []
    update: "Entry | None" = field(default=None, name="$set")
    patch: "Entry | None" = field(default=None, name="$patch")
    # A record with either of these is of another format.
    usage: None = None
    response: None = None


decode_entry = msgspec.json.Decoder(Entry).decode
find_header = re.compile(rb'\s*\{\s*"sessionId":[^{\[]*"(?:projectHash|lastUpdated)"').match
find_project = re.compile(r"([^/\\]+)[/\\]chats[/\\]").search


class GeminiCliReader(AgentReader):
    name = "gemini_cli"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.session_id: str | None = None
        self.calls: dict[str | None, Call] = {}
        self.input_at: str | None = None
        self.events = ""

    @staticmethod
    def claims(head: bytes) -> bool:
        return bool(find_header(head))

    def read(self, record: bytes) -> None:
        entry = decode_entry(record)
        if entry.session_id and (entry.last_updated or entry.project_hash):
            self.session_id, self.calls = entry.session_id, {}
        elif not self.session_id:
            raise Unrecognised
        messages = (entry.update or entry).messages or [entry.patch or entry]
        self.log.records += len(messages) - 1
        for message in messages:
            self.take(message)

    def take(self, message: Entry) -> None:
        usage = renamed(message.tokens or {}, USAGE_NAMES)
        if not any(usage.values()):
            self.log.skip(NO_USAGE)
        elif message.id and (earlier := self.calls.get(message.id)):
            earlier.usage = usage
            self.log.merged += 1
        else:
            project = find_project(self.log.source)
            call = self.calls[message.id] = Call(
                usage,
                started_at=self.input_at or message.timestamp,
                request_id=message.id,
                model=message.model,
                default_provider="google",
                workload=project[1] if project else self.name,
                session_id=self.session_id,
            )
            self.hold(call, self.events)
            self.input_at, self.events = None, ""
        # A message is stamped as it ends, and the next request follows the last tool's result.
        if message.type == "user":
            self.input_at, self.events = message.timestamp, with_event(self.events, "person")
        elif message.tool_calls:
            self.input_at = message.tool_calls[-1].timestamp
