"""Codex rollouts: one thread a file, with running totals that repeat and that forks replay."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw
from xxhash import xxh3_128_hexdigest

from .sessions import at
from .stateful import Call, Log, Skipped, Unrecognised
from .turns import SIGN_BYTES, AgentReader, project_name, with_event

LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record")
NO_USAGE = "Codex line with no usage"
# The words of `preceded_by`: for a kind of line, and for a change in a field of a turn's context.
EVENTS = {"compacted": "compact", "user_message": "person", "turn_aborted": "interrupted"}
EVENTS |= {"thread_rolled_back": "rewound"}
CHANGES = {"effort": "effort_changed", "current_date": "date_changed"}
CHANGES |= dict.fromkeys(
    ("cwd", "approval_policy", "sandbox_policy", "personality", "summary"), "settings_changed"
)
# Any other provider is the user's own name for an endpoint.
PROVIDERS = ("anthropic", "azure", "bedrock", "deepseek", "google", "openai", "openrouter")
# A fork writes its parent's history in one burst, and no call returns as quickly as this.
BURST_SECONDS = 0.5

# Such ids begin with the time at which they were made.
is_uuid7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7").match
find_sign = re.compile(
    rb'"type":\s*"(?:session_meta|turn_context|event_msg|response_item|token_usage_record)"'
).search


class Line(msgspec.Struct, gc=False):
    payload: Raw
    type: str
    timestamp: str | float | None = None


class Usage(msgspec.Struct, frozen=True, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0


class Info(msgspec.Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Settings(msgspec.Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class Payload(Settings):
    """What is read of any line's payload."""

    type: str | None = None
    role: str | None = None
    id: str | None = None
    turn_id: str | None = None
    cwd: str | None = None
    cli_version: str | None = None
    model_provider: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    git: Any = None
    thread_settings: Settings | None = None
    info: Info | None = None
    thread_id: str | None = None
    response_id: str | None = None
    usage: Usage | None = None


decode_line = msgspec.json.Decoder(Line).decode
decode_payload = msgspec.json.Decoder(Payload, strict=False).decode


@dataclass
class Thread:
    """What a rollout's lines so far say about its next call."""

    meta: Payload
    # The first thread of the family, as far as this rollout shows it.
    root: str | None = None
    is_subagent: bool = False
    model: str | None = None
    tier: str | None = None
    totals: Usage | None = None
    resets: int = 0
    turn_id: str = ""
    # The time of the last line of the burst that a fork begins with, while that lasts.
    replaying_at: float | None = None
    input_at: str | float | None = None
    sent_at: str | float | None = None
    events: str = ""
    context: dict[str, object] | None = None
    # A call seen in one of its two forms, its usage, and whether that was the usage record.
    unpaired: tuple[Call, Usage, bool] | None = None


class RolloutReader(AgentReader):
    name = "codex"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.thread = Thread(Payload())

    @staticmethod
    def claims(head: bytes) -> bool:
        return bool(find_sign(head, 0, SIGN_BYTES))

    def read(self, record: bytes) -> None:
        line, thread = decode_line(record), self.thread
        if line.type in LINE_TYPES:
            payload = decode_payload(line.payload)
        elif line.type in EVENTS or thread.meta.id:
            payload = Payload(type=line.type)
        else:
            raise Unrecognised
        if line.type == "token_usage_record" and payload.usage:
            return self.read_record(payload, payload.usage, line.timestamp)
        if payload.type == "token_count" and payload.info:
            return self.read_count(payload.info, line.timestamp)
        if line.type == "session_meta":
            self.open_thread(payload, line.timestamp)
        elif line.type == "response_item":
            note_item(thread, payload, line.timestamp)
        elif line.type == "turn_context":
            note_context(thread, payload, msgspec.json.decode(line.payload))
        elif payload.thread_settings:
            thread.model = payload.thread_settings.model or thread.model
            thread.tier = payload.thread_settings.service_tier
        elif payload.type in EVENTS:
            thread.events = with_event(thread.events, EVENTS[payload.type])
        return self.log.skip(NO_USAGE)

    def open_thread(self, meta: Payload, written_at: str | float | None) -> None:
        thread = self.thread
        spawned = at(meta.source, "subagent.thread_spawn.parent_thread_id")
        spawner = meta.parent_thread_id or (spawned and str(spawned))
        parent = meta.forked_from_id or spawner
        if meta.id == thread.meta.id:
            return  # resumed
        if meta.id == thread.root and thread.totals is None:
            thread.root = parent or meta.id  # the parent's own first line, replayed
            return
        self.thread = Thread(meta, parent or meta.id, is_subagent=bool(spawner), model=meta.model)
        self.thread.replaying_at = seconds(written_at) if parent else None

    def read_count(self, info: Info, ended_at: str | float | None) -> None:
        thread = self.thread
        before, totals = thread.totals, info.total_token_usage
        is_replay = is_replayed(thread, ended_at)
        if totals is not None and totals == before:
            raise Skipped("Codex token count that repeats the running total")
        thread.totals = totals
        if totals and before and totals.input_tokens < before.input_tokens:
            thread.resets += 1
            before = None
        usage = info.last_token_usage or difference(totals or Usage(), before or Usage())
        if not usage.input_tokens and not usage.output_tokens:
            raise Skipped("Codex estimate of a compacted history")
        if self.paired(usage, is_record=False):
            raise Skipped("Codex token count that repeats a usage record")
        if is_replay:
            thread.input_at, thread.sent_at, thread.events = None, None, ""
            raise Skipped("Codex token count replayed from the parent's rollout")
        call = self.take_call(usage, ended_at)
        if totals:
            content = (thread.root or self.log.source, thread.resets, totals, usage)
            call.request_id = "codex-" + xxh3_128_hexdigest(msgspec.json.encode(content))[:24]
        thread.unpaired = call, usage, False

    def read_record(self, payload: Payload, usage: Usage, ended_at: str | float | None) -> None:
        thread, owner = self.thread, self.thread.meta.id
        if counted := self.paired(usage, is_record=True):
            counted.request_id = payload.response_id or counted.request_id
            raise Skipped("Codex usage record that repeats a token count")
        call = self.take_call(usage, ended_at)
        call.request_id = payload.response_id
        if owner and payload.thread_id not in (None, owner):
            # The line's time is that of the fork.
            call.is_replay, call.started_at, call.agent_id = True, None, None
        if call.is_replay or not owner:
            call.session_id = payload.thread_id
        thread.unpaired = call, usage, True

    def paired(self, usage: Usage, is_record: bool) -> Call | None:
        """Return the same call, if the line before gave it in the other form."""
        unpaired, self.thread.unpaired = self.thread.unpaired, None
        if unpaired is None or unpaired[2] == is_record:
            return None
        call, earlier, _ = unpaired
        is_same_input = earlier.input_tokens == usage.input_tokens
        return call if is_same_input and earlier.output_tokens == usage.output_tokens else None

    def take_call(self, usage: Usage, ended_at: str | float | None) -> Call:
        thread, meta = self.thread, self.thread.meta
        names = ("prompt_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
        call = Call(
            dict(zip(names, msgspec.structs.astuple(usage), strict=True)),
            started_at=thread.sent_at or thread.input_at or ended_at,
            model=thread.model,
            provider=meta.model_provider if meta.model_provider in PROVIDERS else None,
            default_provider="openai",
            tier=thread.tier,
            workload=project_of(meta),
            session_id=thread.root if thread.is_subagent else meta.id,
            agent_id=meta.id if thread.is_subagent else None,
            client_version=meta.cli_version,
        )
        self.hold(call, thread.events)
        if not thread.sent_at or thread.sent_at == thread.input_at:
            thread.input_at = None
        thread.sent_at, thread.events = None, ""
        return call


def project_of(meta: Payload) -> str | None:
    """Every work tree and clone of a project has its repository's name."""
    if url := at(meta.git, "repository_url"):
        return re.split(r"[/:\\]", str(url).rstrip("/"))[-1].removesuffix(".git")
    return meta.cwd and project_name(meta.cwd, str(at(meta.git, "branch") or ""))


def note_context(thread: Thread, turn: Payload, context: dict[str, object]) -> None:
    thread.model, thread.tier = turn.model or thread.model, turn.service_tier or thread.tier
    thread.turn_id = turn.turn_id or ""
    before, thread.context = thread.context or context, context
    for name, event in CHANGES.items():
        if context.get(name) != before.get(name):
            thread.events = with_event(thread.events, event)


def note_item(thread: Thread, item: Payload, written_at: str | float | None) -> None:
    """A request starts at the last input before its first output. Its count comes at its end."""
    if item.role == "user":
        thread.input_at, thread.sent_at = written_at, None
    elif (item.type or "").endswith("_output"):
        thread.input_at = written_at
    elif item.role != "developer" and thread.sent_at is None:
        thread.sent_at = thread.input_at or written_at


def is_replayed(thread: Thread, written_at: str | float | None) -> bool:
    """Tell whether a count is of a turn older than its thread, or in a fork's first burst."""
    own_id = thread.meta.id or ""
    if thread.root != own_id and is_uuid7(own_id) and is_uuid7(thread.turn_id):
        return thread.turn_id[:13] < own_id[:13]
    last, now = thread.replaying_at, seconds(written_at)
    thread.replaying_at = max(now, last) if last and now and now - last < BURST_SECONDS else None
    return thread.replaying_at is not None


def seconds(logged: str | float | None) -> float | None:
    try:
        return datetime.fromisoformat(str(logged)).timestamp()
    except ValueError:
        return None


def difference(totals: Usage, before: Usage) -> Usage:
    """Return one call's usage in a rollout that has only running totals."""
    now, then = msgspec.structs.asdict(totals), msgspec.structs.asdict(before)
    return Usage(**{name: n - (then[name] or 0) for name, n in now.items() if n is not None})
