"""Claude Code transcripts: a line for each content block, each repeating its message's usage."""

import re
from functools import lru_cache

import msgspec
from msgspec import Raw

from ...schema import Request
from ..ids import with_suffix
from ..log import filled_from
from ..models import name_model
from ..reader import Reader, Unrecognised
from ..times import Time, set_start
from .claude import claude_counts, extra_calls, note_miss, provider_of
from .payloads import SIZE_OF_NULL, CamelPart, ClaudeUsage, Diagnostics, Part
from .turns import project_name, with_event

NO_CALL = "transcript line without a call"
NOTE_TYPES = frozenset(
    {"progress", "attachment", "file-history-snapshot", "queue-operation", "last-prompt", "mode"}
    | {"permission-mode", "ai-title", "pr-link", "stream_event", "rate_limit_event"}
)
HAS_COUNT = re.compile(rb'oken(?:s|Count)"\s*:')
# A gateway's shorter id may stand for many calls.
MIN_UNIQUE_LENGTH = 24
# So that memory is bounded in a file of very many sessions.
MAX_CHAINS = 100_000
# The words of `preceded_by`, by a system line's subtype or an attachment's type.
EVENTS = {
    "compact_boundary": "compact",
    "microcompact_boundary": "microcompact",
    "api_error": "retry",
    "date_change": "date_changed",
    "deferred_tools_delta": "tools_changed",
    "mcp_instructions_delta": "tools_changed",
    "agent_listing_delta": "tools_changed",
    "invoked_skills": "skill",
    "queued_command": "person",
    "plan_mode": "mode_changed",
    "plan_mode_exit": "mode_changed",
    "ultra_effort_enter": "effort_changed",
    "ultra_effort_exit": "effort_changed",
}
# Within text the quotes would be escaped, so these match only the content's own keys and types.
find_result = re.compile(rb'"tool_use_id"').search
find_tools = re.compile(rb'"tool_reference"').search
# How far into a tool's result its first block's type can stand.
RESULT_HEAD_BYTES = 256
NOTHING = Raw()

decode_usage = msgspec.json.Decoder(ClaudeUsage, strict=False).decode


class Message(Part):
    model: str | None = None
    id: str | None = None
    content: Raw = Raw()
    # Parsed only if it differs from that of the block before.
    usage: Raw = Raw()
    diagnostics: Diagnostics | None = None


class Nested(CamelPart):
    """A subagent's line, as a progress line of its parent holds it."""

    type: str | None = None
    timestamp: Time | None = None
    message: Message | None = None
    request_id: str | None = None


class Progress(CamelPart):
    message: Nested | str | None = None
    agent_id: str | None = None


class Attachment(Part):
    type: str | None = None


class Line(CamelPart, kw_only=True):
    is_sidechain: bool | None = None
    message: Message | str | None = None
    request_id: str | None = None
    type: str
    timestamp: Time | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    agent_id: str | None = None
    subtype: str | None = None
    data: Progress | None = None
    forked_from: Raw = Raw()
    git_branch: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    source_tool: str | None = msgspec.field(default=None, name="sourceToolUseID")
    attachment: Attachment | None = None
    # The names that `claude -p --output-format stream-json` has.
    printed_session_id: str | None = msgspec.field(default=None, name="session_id")
    printed_request_id: str | None = msgspec.field(default=None, name="request_id")
    printed_agent_id: str | None = msgspec.field(default=None, name="parent_tool_use_id")
    # These show that a record with a `type` is no transcript line.
    usage: Raw = Raw()
    response: Raw = Raw()


class Chain(msgspec.Struct, gc=False):
    """One agent's conversation, as far as it has been read."""

    session_id: str | None
    agent_id: str | None
    # The time of the user line that no response has answered yet.
    asked_at: Time | None = None
    events: str = ""
    message: Message | None = None
    request_id: str | None = None
    row: Request | None = None


class TranscriptReader(Reader):
    name = "claude_code"
    layer = "agent"
    shapes = (Line,)
    context = (b'"usage"', 200)

    def begin(self) -> None:
        self.chains: dict[tuple[str | None, str | None], Chain] = {}
        self.last_chain = self.chains[None, None] = Chain(None, None)
        self.projects: dict[str | None, str] = {}

    def read(self, line: Line) -> None:
        kind = line.type
        if line.usage or line.response:
            raise Unrecognised
        if kind == "assistant":
            self.take_answer(line, line, self.chain(line, line.agent_id))
        elif kind == "user":
            chain = self.chain(line, line.agent_id)
            self.take_question(line, chain)
            for event in user_events(line):
                chain.events = with_event(chain.events, event)
        elif not (kind in NOTE_TYPES or (line.session_id and line.cwd) or self.is_note(line)):
            raise Unrecognised
        elif line.data and isinstance(turn := line.data.message, Nested):
            chain = self.chain(line, line.data.agent_id or "task")
            if turn.type == "user":
                self.take_question(turn, chain)
            else:
                self.take_answer(line, turn, chain)
        else:
            if word := EVENTS.get(
                (line.attachment.type if line.attachment else line.subtype) or ""
            ):
                chain = self.chain(line, line.agent_id)
                chain.events = with_event(chain.events, word)
            self.log.skip(NO_CALL)

    def is_note(self, line: Line) -> bool:
        """Tell whether a line of an unlisted type is a transcript's. Each version adds types."""
        is_likely = line.session_id or line.type in ("summary", "system")
        return bool(is_likely) and not HAS_COUNT.search(self.log.record)

    def chain(self, line: Line, agent_id: str | None) -> Chain:
        session_id = line.session_id or line.printed_session_id
        if agent_id is None:
            agent_id = "sidechain" if line.is_sidechain else line.printed_agent_id
        chain = self.last_chain
        if chain.session_id != session_id or chain.agent_id != agent_id:
            chain = self.turn_to(session_id, agent_id)
        if chain.session_id not in self.projects and line.cwd:
            self.projects[session_id] = project_name(
                first_directory(line.cwd, self.log.source), line.git_branch
            )
        return chain

    def turn_to(self, session_id: str | None, agent_id: str | None) -> Chain:
        if message := self.last_chain.message:
            # A Raw holds on to its whole line, which may be huge.
            message.usage = message.usage.copy()
        if len(self.chains) >= MAX_CHAINS:
            self.begin()
        self.last_chain = self.chains.setdefault(
            (session_id, agent_id), Chain(session_id, agent_id)
        )
        return self.last_chain

    def take_question(self, turn: Line | Nested, chain: Chain) -> None:
        if chain.session_id is None and not isinstance(turn.message, Message):
            raise Unrecognised
        chain.asked_at = turn.timestamp
        self.log.skip(NO_CALL)

    def take_answer(self, line: Line, turn: Line | Nested, chain: Chain) -> None:
        message = turn.message
        if isinstance(message, Message):
            message.content = NOTHING
        if not isinstance(message, Message) or len(message.usage) <= SIZE_OF_NULL:
            if turn is line:
                raise Unrecognised("the assistant line has no usage")
            self.log.skip(NO_CALL)
        elif message == chain.message and message.id and turn.request_id == chain.request_id:
            self.log.outcome.merged += 1
        elif message.model == "<synthetic>":
            self.log.skip("local message that made no call")
        else:
            self.take_message(line, turn, chain, message)

    def take_message(self, line: Line, turn: Line | Nested, chain: Chain, message: Message) -> None:
        usage = decode_usage(message.usage)
        row = claude_counts(usage)
        if not row.prompt_tokens and not row.output_tokens:
            # A gateway may not know the counts until a later block.
            self.log.skip(NO_CALL)
            return
        name_model(row, message.model, provider_of(message.id), "anthropic")
        if message.diagnostics:
            note_miss(row, message.diagnostics)
        earlier = chain.row
        if earlier and is_same_call(row, message, turn.request_id, chain):
            if (row.output_tokens or 0) < (earlier.output_tokens or 0):
                self.log.outcome.merged += 1
                return
            self.log.amend(earlier, filled_from(earlier, row))
        else:
            self.start_call(row, line, turn, chain, message)
        chain.message, chain.request_id, chain.row = message, turn.request_id, row
        if usage.iterations:
            for extra in extra_calls(usage, row):
                self.add(extra)

    def start_call(
        self, row: Request, line: Line, turn: Line | Nested, chain: Chain, message: Message
    ) -> None:
        # Lines are stamped as their blocks end, so the user's line is nearer to the start. A tool's
        # result can stand between a message's blocks, and then starts the next call.
        set_start(row, chain.asked_at or turn.timestamp)
        chain.asked_at = None
        row.session_id = chain.session_id
        row.agent_id = chain.agent_id
        row.workload = self.projects.get(chain.session_id)
        row.client_version = line.version
        if line.forked_from and bytes(line.forked_from) != b"null":
            row.is_replay = True
        if turn is line:
            row.preceded_by, chain.events = chain.events, ""
            row.is_after_compaction = "compact" in row.preceded_by.split(",") or None
        request_id = turn.request_id or line.printed_request_id
        row.request_id = message.id or request_id
        if message.id and not request_id:
            if len(message.id) < MIN_UNIQUE_LENGTH:
                row.request_id = with_suffix(message.id, original_session(line), inputs(row))
            else:
                self.log.reused_ids.tell_apart(row)
        self.add(row)


def user_events(line: Line) -> tuple[str, ...]:
    if line.is_meta:
        # The text that a tool puts in the conversation is a skill's.
        return ("meta", "skill") if line.source_tool else ("meta",)
    content = line.message.content if isinstance(line.message, Message) else NOTHING
    if find_result(content):
        return ("tools_loaded",) if find_tools(content, 0, RESULT_HEAD_BYTES) else ()
    return () if line.is_compact_summary or line.is_sidechain else ("person",)


def is_same_call(row: Request, message: Message, request_id: str | None, chain: Chain) -> bool:
    """Tell whether a line is another block of the chain's last message."""
    if request_id != chain.request_id or not chain.message or message.id != chain.message.id:
        return False
    return bool(request_id or (message.id and chain.row and inputs(row) == inputs(chain.row)))


def inputs(row: Request) -> tuple[int, int | None]:
    return row.prompt_tokens, row.cache_read_tokens


def original_session(line: Line) -> object:
    """Return the session in which a line was first written, which a fork's copy names."""
    fork = msgspec.json.decode(line.forked_from or b"null")
    original = fork.get("sessionId") if isinstance(fork, dict) else fork
    return original or line.session_id or line.printed_session_id


@lru_cache(maxsize=1024)
def first_directory(cwd: str, source: str) -> str:
    """Return the directory that a session began in.

    A subagent may begin deeper. The transcript's own folder spells the project's path in dashes.
    """
    folders = set(re.split(r"[/\\]", source))
    steps = re.split(r"[/\\]", cwd.rstrip("/\\"))
    for depth in range(len(steps), 1, -1):
        if re.sub(r"[^A-Za-z0-9]", "-", "/".join(steps[:depth])) in folders:
            return "/".join(steps[:depth])
    return cwd
