"""Claude Code transcripts: a line for each content block, each repeating its message's usage."""

import re
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, field

from .stateful import Call, Log, Unrecognised
from .turns import SIGN_BYTES, AgentReader, project_name, with_event

NO_CALL = "transcript line without a call"
# Lines that are a transcript's even where they name no directory. Each version adds more.
NOTE_TYPES = frozenset(
    {"progress", "attachment", "file-history-snapshot", "queue-operation", "last-prompt", "mode"}
    | {"permission-mode", "ai-title", "pr-link", "stream_event", "rate_limit_event", "summary"}
    | {"file-history-delta", "bridge-session", "custom-title", "agent-name"}
)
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
# How far into a tool's result its first block's type can stand.
RESULT_HEAD_BYTES = 256
# So that memory is bounded in a file of very many sessions.
MAX_CHAINS = 100_000
SIZE_OF_NULL = len("null")

# Within text the quotes would be escaped, so these match only a line's own keys and values.
find_result = re.compile(rb'"tool_use_id"').search
find_tools = re.compile(rb'"tool_reference"').search
find_count = re.compile(rb'oken(?:s|Count)"\s*:').search
find_tokens = re.compile(rb'tokens"\s*:\s*"?[^\s"0n]').search
find_sign = re.compile(
    rb'"(?:parentUuid|isSidechain|leafUuid|parent_tool_use_id|file-history-\w+|queue-operation)"'
).search


class Part(msgspec.Struct, gc=False):
    """An object in a line. Keys that are not declared are skipped unparsed."""


class Counts(Part):
    """Enough of a usage to tell one call from the next."""

    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class Message(Part):
    model: str | None = None
    id: str | None = None
    content: Raw = Raw()
    stop_reason: str | None = None
    usage: Raw = Raw()
    diagnostics: Any = None


class Attachment(Part):
    type: str | None = None


class Progress(Part, rename="camel"):
    # A subagent's line, as a progress line of its parent holds it.
    message: "Line | str | None" = None
    agent_id: str | None = None


class Line(Part, rename="camel"):
    is_sidechain: bool | None = None
    message: Message | str | None = None
    request_id: str | None = None
    type: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    subtype: str | None = None
    attachment: Attachment | None = None
    data: Progress | None = None
    forked_from: Raw = Raw()
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    source_tool: str | None = field(default=None, name="sourceToolUseID")
    # The names that `claude -p --output-format stream-json` has.
    printed_session_id: str | None = field(default=None, name="session_id")
    printed_request_id: str | None = field(default=None, name="request_id")
    printed_agent_id: str | None = field(default=None, name="parent_tool_use_id")
    # These show that a record with a `type` is no transcript line.
    usage: Raw = Raw()
    response: Raw = Raw()


class Chain(Part):
    """One agent's conversation, as far as it has been read."""

    session_id: str | None
    agent_id: str | None
    # The time of the user line that no response has answered yet.
    asked_at: str | float | None = None
    events: str = ""
    # The last call, with its message's id and its request's.
    call: Call | None = None
    message_id: str | None = None
    request_id: str | None = None


lines = msgspec.json.Decoder(Line, strict=False)
split_lines = msgspec.json.Decoder(Raw).decode_lines
decode_counts = msgspec.json.Decoder(Counts, strict=False).decode


class TranscriptReader(AgentReader):
    name = "claude_code"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.chains: dict[tuple[str | None, str | None], Chain] = {}
        self.last_chain = Chain("", "")
        self.projects: dict[str | None, str] = {}
        self.is_transcript = False

    @staticmethod
    def claims(head: bytes) -> bool:
        return bool(find_sign(head, 0, SIGN_BYTES))

    def read_block(self, block: bytes, first_line: int) -> int | None:
        try:
            decoded = lines.decode_lines(block)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        records = None
        for index in self.take_all(decoded, first_line):
            records = records or split_lines(block)
            record = bytes(records[index])
            if not self.take_note(decoded[index], record, is_transcript=True):
                self.log.pass_on(record, first_line + index)
        return len(decoded)

    def read(self, record: bytes) -> None:
        line = lines.decode(record)
        is_known = not self.take_all([line], self.log.line)
        if not (is_known or self.take_note(line, record, self.is_transcript)):
            is_answer = line.type == "assistant" and not (line.usage or line.response)
            raise Unrecognised(*["the assistant line has no usage"] * is_answer)
        self.is_transcript = True

    def take_all(self, decoded: list[Line], first_line: int) -> list[int]:
        """Take the lines of known kinds, and return the indexes of the others."""
        others, notes = [], 0
        for index, line in enumerate(decoded):
            kind = line.type
            if line.usage or line.response:
                others.append(index)
            elif kind == "assistant":
                if not self.take_answer(
                    line, line, self.chain(line, line.agent_id), first_line + index
                ):
                    others.append(index)
            elif kind == "user" and (line.session_id or type(line.message) is Message):
                notes += 1
                take_question(line, self.chain(line, line.agent_id))
            elif not (kind in NOTE_TYPES or (line.session_id and line.cwd and kind)):
                others.append(index)
            elif line.data and isinstance(turn := line.data.message, Line):
                chain = self.chain(line, line.data.agent_id or "task")
                if turn.type == "user":
                    chain.asked_at = turn.timestamp
                notes += not self.take_answer(line, turn, chain, first_line + index)
            else:
                notes += 1
                if (name := line.attachment.type if line.attachment else line.subtype) in EVENTS:
                    chain = self.chain(line, line.agent_id)
                    chain.events = with_event(chain.events, EVENTS[name])
        if notes:
            self.log.skip(NO_CALL, notes)
        return others

    def take_note(self, line: Line, record: bytes, is_transcript: bool) -> bool:
        """Skip a line of a new kind, unless it has token counts."""
        kind = line.type or "assistant"
        is_likely = line.session_id or kind == "system"
        if kind == "assistant" or line.response or not (is_transcript or is_likely):
            return False
        if is_note := not find_count(record):
            self.log.skip(NO_CALL)
        return is_note

    def chain(self, line: Line, agent_id: str | None) -> Chain:
        session_id = line.session_id or line.printed_session_id
        if agent_id is None:
            agent_id = "sidechain" if line.is_sidechain else line.printed_agent_id
        chain = self.last_chain
        if chain.session_id != session_id or chain.agent_id != agent_id:
            if len(self.chains) >= MAX_CHAINS:
                self.chains, self.projects = {}, {}
            chain = self.chains.setdefault((session_id, agent_id), Chain(session_id, agent_id))
            self.last_chain = chain
        if session_id not in self.projects and line.cwd:
            directory = first_directory(line.cwd, self.log.source)
            self.projects[session_id] = project_name(directory, line.git_branch)
        return chain

    def take_answer(self, line: Line, turn: Line, chain: Chain, number: int) -> bool:
        """Take a block of a response. Return whether it has a usage."""
        message = turn.message
        if type(message) is not Message or len(usage := message.usage) <= SIZE_OF_NULL:
            return False
        request_id, call = turn.request_id or line.printed_request_id, chain.call
        if (
            call
            and message.id == chain.message_id
            and request_id == chain.request_id
            and (request_id or message.id)
            and (usage == call.usage or amend(call, usage, is_certain=bool(request_id)))
        ):
            self.log.merged += 1
        elif message.model == "<synthetic>":
            self.log.skip("local message that made no call")
            return True
        elif not find_tokens(usage):
            self.log.skip(NO_CALL)  # a gateway may not know the counts until a later block
            return True
        else:
            # Lines are stamped as their blocks end, so the user's line is nearer to the start. A
            # tool's result can stand between a message's blocks, and then starts the next call.
            started_at, name = chain.asked_at or turn.timestamp, message.id or request_id
            call = chain.call = Call(usage.copy(), number, started_at, None, name, message.model)
            call.default_provider, call.holds_cache = "anthropic", False
            call.session_id, call.agent_id = chain.session_id, chain.agent_id
            call.workload, call.client_version = self.projects.get(chain.session_id), line.version
            if line.forked_from and len(line.forked_from) > SIZE_OF_NULL:
                call.is_replay = True
            # A progress line shows a subagent's messages and nothing else.
            self.hold(call, chain.events if turn is line else None)
            chain.message_id, chain.request_id = message.id, request_id
            chain.asked_at, chain.events = None, ""
        call.stop_reason = message.stop_reason or call.stop_reason
        match message.diagnostics:
            case {"cache_miss_reason": dict(miss)}:
                call.miss_reason = miss.get("type")
                call.missed_tokens = miss.get("cache_missed_input_tokens")
        return True


def amend(call: Call, usage: Raw, is_certain: bool) -> bool:
    """Give a call the usage of a later block, if higher. Return whether it is the same call.

    A gateway may give one message id to many calls, so with no request id the input decides.
    """
    (*inputs, output), (*earlier_inputs, earlier_output) = counts_in(usage), counts_in(call.usage)
    if not is_certain and inputs != earlier_inputs:
        return False
    if (output or 0) >= (earlier_output or 0) and (output or any(inputs)):
        call.usage = usage.copy()
    return True


def counts_in(usage: Raw) -> tuple[int | None, ...]:
    try:
        return msgspec.structs.astuple(decode_counts(usage))
    except msgspec.ValidationError:  # the shared counting says what is wrong with it
        return (-1, -1, -1, -1)


def take_question(line: Line, chain: Chain) -> None:
    chain.asked_at = line.timestamp
    content = line.message.content if type(line.message) is Message else b""
    if line.is_meta:
        # The text that a tool puts in the conversation is a skill's.
        chain.events = with_event(chain.events, "meta,skill" if line.source_tool else "meta")
    elif find_result(content):
        if find_tools(content, 0, RESULT_HEAD_BYTES):
            chain.events = with_event(chain.events, "tools_loaded")
    elif not (line.is_compact_summary or line.is_sidechain):
        chain.events = with_event(chain.events, "person")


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
