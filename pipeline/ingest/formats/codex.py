"""Codex rollouts: one thread a file, with running totals that repeat and that forks replay."""

from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Raw
from xxhash import xxh3_128_hexdigest

from ...schema import Request
from ..counts import Count, inclusive
from ..labels import safe_label
from ..models import PROVIDERS, name_model, tier_name
from ..reader import Reader, Skipped, Unreadable, Unrecognised
from ..times import SECOND, Time, microseconds, set_start
from .turns import project_name, with_event

LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record")
# From this version on, each response has a usage record with its id beside its token count.
RECORDS_SINCE = [0, 153]
NO_USAGE = "Codex line with no usage"

# The words of `preceded_by`: for a kind of line, and for a change in a field of a turn's context.
EVENTS = {"compacted": "compact", "user_message": "person", "turn_aborted": "interrupted"}
EVENTS |= {"thread_rolled_back": "rewound"}
CHANGES = {"effort": "effort_changed", "current_date": "date_changed", "cwd": "settings_changed"}
CHANGES |= dict.fromkeys(
    ("approval_policy", "sandbox_policy", "personality", "summary"), "settings_changed"
)


class Line(msgspec.Struct, gc=False):
    payload: Raw
    type: str
    timestamp: Time | None = None


class Usage(msgspec.Struct, frozen=True, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count = 0


class Totals(msgspec.Struct, frozen=True, gc=False):
    """As `Usage`, but a long thread's sums pass any bound on one call's."""

    input_tokens: int = 0
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0


class Info(msgspec.Struct, gc=False):
    total_token_usage: Totals | None = None
    last_token_usage: Usage | None = None


class Settings(msgspec.Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class Git(msgspec.Struct, gc=False):
    repository_url: str | None = None
    branch: str | None = None


class Payload(Settings):
    """What is read of any line's payload."""

    type: str | None = None
    role: str | None = None
    id: str | None = None
    cwd: str | None = None
    cli_version: str | None = None
    model_provider: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    thread_settings: Settings | None = None
    info: Info | None = None
    thread_id: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    git: Git | None = None


decode_payload = msgspec.json.Decoder(Payload, strict=False).decode


@dataclass
class Thread:
    """What a rollout's lines so far say about its next call."""

    meta: Payload
    # The first thread of the family. It names a call that several rollouts hold.
    root: str | None = None
    is_subagent: bool = False
    model: str | None = None
    tier: str | None = None
    totals: Totals | None = None
    resets: int = 0
    # A fork writes its parent's history in one burst. This is the time of that burst's last line.
    replaying_at: int | None = None
    input_at: Time | None = None
    sent_at: Time | None = None
    events: str = ""
    context: dict[str, object] | None = None
    # A call seen in one of its two forms: its row, its usage, and whether that was the record.
    unpaired: tuple[Request, Usage, bool] | None = None


class RolloutReader(Reader):
    name = "codex"
    layer = "agent"
    shapes = (Line,)
    # Far enough back to reach a fork's own first line, past those of its ancestors.
    context = (b'"session_meta"', 8)

    def begin(self) -> None:
        self.thread = Thread(Payload())

    def read(self, record: Line) -> None:
        thread = self.thread
        if record.type not in LINE_TYPES:
            if record.type != "compacted" and thread.meta.id is None:
                raise Unrecognised
            if record.type in EVENTS:
                thread.events = with_event(thread.events, EVENTS[record.type])
            raise Skipped(NO_USAGE)
        payload = decode_payload(record.payload)
        if record.type == "token_usage_record" and payload.usage:
            return self.read_record(payload, payload.usage, record.timestamp)
        if payload.type == "token_count" and payload.info:
            return self.read_count(payload.info, record.timestamp)
        if record.type == "session_meta":
            self.open_thread(payload, record.timestamp)
        elif record.type == "response_item":
            note_item(thread, payload, record.timestamp)
        elif payload.thread_settings:
            thread.model = payload.thread_settings.model or thread.model
            thread.tier = payload.thread_settings.service_tier
        elif payload.type in EVENTS:
            thread.events = with_event(thread.events, EVENTS[payload.type])
        elif record.type == "turn_context":
            note_context(thread, msgspec.json.decode(record.payload))
            thread.model = payload.model or thread.model
            thread.tier = payload.service_tier or thread.tier
        raise Skipped(NO_USAGE)

    def open_thread(self, meta: Payload, written_at: Time | None) -> None:
        thread = self.thread
        spawner = meta.parent_thread_id or spawning_thread(meta.source)
        parent = meta.forked_from_id or spawner
        if meta.id == thread.meta.id:
            return  # resumed
        if meta.id == thread.root and thread.totals is None:
            thread.root = parent or meta.id  # the parent's own first line, replayed
            return
        self.thread = Thread(meta, parent or meta.id, is_subagent=bool(spawner), model=meta.model)
        self.thread.replaying_at = moment(written_at) if parent else None

    def read_count(self, info: Info, ended_at: Time | None) -> None:
        thread = self.thread
        before, totals = thread.totals, info.total_token_usage
        is_replay = is_replayed(thread, ended_at)
        if totals is not None and totals == before:
            raise Skipped("Codex token count that repeats the running total")
        thread.totals = totals
        if totals and before and totals.input_tokens < before.input_tokens:
            thread.resets += 1
            before = None
        usage = info.last_token_usage or difference(totals or Totals(), before or Totals())
        if not usage.input_tokens and not usage.output_tokens:
            raise Skipped("Codex estimate of a compacted history")
        if self.paired(usage, is_record=False):
            raise Skipped("Codex token count that repeats a usage record")
        if is_replay and has_records(thread.meta.cli_version):
            raise Skipped("Codex token count replayed from the parent's rollout")
        row = self.row(usage, ended_at, is_replay)
        if totals:
            call = (thread.root or self.log.source, thread.resets, totals, usage)
            row.request_id = "codex-" + xxh3_128_hexdigest(msgspec.json.encode(call))[:24]
        thread.unpaired = row, usage, False
        self.add(row)

    def read_record(self, payload: Payload, usage: Usage, ended_at: Time | None) -> None:
        thread = self.thread
        if counted := self.paired(usage, is_record=True):
            # The id can change only while the row has not been handed on.
            if payload.response_id and self.log.rows and self.log.rows[-1] is counted:
                counted.request_id = payload.response_id
            raise Skipped("Codex usage record that repeats a token count")
        owner = thread.meta.id
        row = self.row(usage, ended_at, bool(owner) and payload.thread_id not in (None, owner))
        row.request_id = payload.response_id
        if row.is_replay or not owner:
            row.session_id = payload.thread_id
        thread.unpaired = row, usage, True
        self.add(row)

    def paired(self, usage: Usage, is_record: bool) -> Request | None:
        """Return the row of the same call, if the line before gave it in the other form."""
        unpaired, self.thread.unpaired = self.thread.unpaired, None
        if unpaired is None:
            return None
        row, earlier, was_record = unpaired
        is_same = (earlier.input_tokens, earlier.output_tokens) == (
            usage.input_tokens,
            usage.output_tokens,
        )
        return row if is_same and was_record != is_record else None

    def row(self, usage: Usage, ended_at: Time | None, is_replay: bool) -> Request:
        thread, meta = self.thread, self.thread.meta
        row = inclusive(
            usage.input_tokens,
            usage.cached_input_tokens,
            usage.cache_write_input_tokens,
            usage.output_tokens,
        )
        provider = meta.model_provider if meta.model_provider in PROVIDERS else None
        name_model(row, thread.model, provider, "openai")
        row.tier = thread.tier and tier_name(thread.tier)
        row.workload = project_of(meta)
        row.session_id = thread.root if is_replay or thread.is_subagent else meta.id
        if is_replay:
            row.is_replay = True  # and no time, since the line's is that of the fork
        else:
            row.agent_id = meta.id if thread.is_subagent else None
            row.client_version = meta.cli_version
            row.preceded_by = thread.events
            row.is_after_compaction = "compact" in thread.events.split(",") or None
            set_start(row, thread.sent_at or thread.input_at or ended_at)
        if not thread.sent_at or thread.sent_at == thread.input_at:
            thread.input_at = None
        thread.sent_at, thread.events = None, ""
        return row


def project_of(meta: Payload) -> str | None:
    """Every work tree and clone of a project has its repository's name."""
    git = meta.git or Git()
    if git.repository_url:
        return safe_label(project_name(git.repository_url.replace(":", "/").removesuffix(".git")))
    return meta.cwd and safe_label(project_name(meta.cwd, git.branch))


def note_context(thread: Thread, context: dict[str, object]) -> None:
    before, thread.context = thread.context or context, context
    for name, event in CHANGES.items():
        if context.get(name) != before.get(name):
            thread.events = with_event(thread.events, event)


def note_item(thread: Thread, item: Payload, written_at: Time | None) -> None:
    """A request starts at the last input before its first output. Its count comes at its end."""
    if item.role == "user":
        thread.input_at, thread.sent_at = written_at, None
    elif (item.type or "").endswith("_output"):
        thread.input_at = written_at
    elif item.role != "developer" and thread.sent_at is None:
        thread.sent_at = thread.input_at or written_at


def is_replayed(thread: Thread, written_at: Time | None) -> bool:
    if thread.replaying_at is None:
        return False
    now = moment(written_at)
    thread.replaying_at = now if now and now - thread.replaying_at < SECOND // 2 else None
    return thread.replaying_at is not None


def moment(logged: Time | None) -> int | None:
    try:
        return None if logged is None else microseconds(logged)
    except (ValueError, OverflowError):
        return None


def difference(totals: Totals, before: Totals) -> Usage:
    """Return one call's usage in a rollout that has only running totals."""
    counts = {
        name: count - (getattr(before, name) or 0)
        for name, count in msgspec.structs.asdict(totals).items()
        if count is not None
    }
    try:
        return msgspec.convert(counts, Usage)
    except msgspec.ValidationError as error:
        raise Unreadable("the running totals moved by an impossible amount") from error


def spawning_thread(source: object) -> str | None:
    match source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
    return None


def has_records(version: str | None) -> bool:
    numbers = [int(part) for part in (version or "").split(".")[:2] if part.isdecimal()]
    return numbers >= RECORDS_SINCE
