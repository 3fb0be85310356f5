"""Sessions of opencode: an export with all their messages, or its files of one message each."""

import re
from typing import Any

import msgspec
from msgspec import field

from .event_streams import member
from .stateful import Call, Skipped, Unrecognised
from .turns import SIGN_BYTES, AgentReader, project_name, renamed, with_event

USAGE_NAMES = {"input": "uncached_tokens", "output": "output_tokens", "total": "total_tokens"}
USAGE_NAMES |= {"read": "cache_read_tokens", "write": "cache_write_tokens"}
USAGE_NAMES |= {"reasoning": "reasoning_tokens"}
NO_USAGE = "opencode message with no usage of its own"


class Info(msgspec.Struct, gc=False):
    """A message, one of its parts, or a session."""

    id: str = ""
    role: str | None = None
    session_id: str | None = field(default=None, name="sessionID")
    model: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    version: str | None = None
    mode: str | None = None
    variant: str | None = None
    # True on the response that sums up the history.
    summary: Any = None
    path: dict[str, str] = {}
    time: dict[str, float] = {}
    cost: float | None = None
    tokens: dict[str, Any] | None = None


class Message(msgspec.Struct, gc=False):
    info: Info
    parts: list[Info] = []


class Record(Info):
    info: Info | None = None
    messages: list[Message] = []


decode_record = msgspec.json.Decoder(Record, strict=False).decode
find_sign = re.compile(rb'"(?:id|sessionID)":\s*"ses_').search


class OpencodeReader(AgentReader):
    name = "opencode"

    @staticmethod
    def claims(head: bytes) -> bool:
        return bool(find_sign(head, 0, SIGN_BYTES))

    def read(self, record: bytes) -> None:
        found = decode_record(record)
        if found.info and found.info.id.startswith("ses_"):
            self.log.records += max(len(found.messages) - 1, 0)
            self.take_session(found.messages, found.info.version)
        elif not (found.time or found.session_id) or not found.id.startswith(
            ("ses_", "msg_", "prt_")
        ):
            raise Unrecognised
        elif found.role:
            self.take_message(Message(found), None, None)
        else:
            raise Skipped(NO_USAGE)

    def take_session(self, messages: list[Message], version: str | None) -> None:
        events, last = "", None
        for message in messages:
            info = message.info
            if info.role == "user":
                events = with_event(events, "person")
            elif last and info.summary is not True:
                if info.variant != last.variant:
                    events = with_event(events, "effort_changed")
                if info.mode != last.mode:
                    events = with_event(events, "mode_changed")
            if self.take_message(message, events, version):
                events, last = ("compact", last) if info.summary is True else ("", info)

    def take_message(self, message: Message, events: str | None, version: str | None) -> bool:
        """Take a message's calls. Its own counts repeat those of its last step."""
        info = message.info
        steps = [part for part in message.parts if part.tokens]
        directory = info.path.get("cwd")
        before = len(self.held)
        for number, step in enumerate(steps if len(steps) > 1 else [info]):
            logged = step.tokens or {}
            if any((usage := renamed(logged | member(logged, "cache"), USAGE_NAMES)).values()):
                call = Call(
                    usage,
                    started_at=info.time.get("created"),
                    ended_at=info.time.get("completed") if step is info else None,
                    request_id=f"{info.id}:{number}" if number else info.id,
                    model=info.model,
                    provider=info.provider,
                    workload=directory and project_name(directory),
                    session_id=info.session_id,
                    logged_usd=step.cost or None,
                    client_version=version,
                )
                self.hold(call, events and ("" if number else events))
        if not (has_call := len(self.held) != before):
            self.log.skip(NO_USAGE)
        return has_call
