"""Tools, system prompts and messages as blocks, in a form that the logger cannot affect."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_digest

from .body import member

TOOLS, SYSTEM, MESSAGES = "tools", "system", "messages"
MARKER = "marker"
SYSTEM_ROLES = ("system", "developer")
DEFAULT_TTL = 0
TTL_SECONDS = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43200}

MARKER_KEYS = frozenset({"cache_control", "prompt_cache_breakpoint"})
ECHOED_KEYS = frozenset({"annotations", "logprobs"})
# The model sees these values as they were written, so the order of their keys matters.
VERBATIM_KEYS = frozenset({"input_schema", "parameters", "json", "input", "arguments"})
PAYLOAD_KEYS = frozenset({"data", "bytes", "file_data"})
TEXT_TYPES = ("text", "input_text", "output_text")
IMAGE_TYPES = ("image", "image_url", "input_image")
KINDS = {
    "tool_use": "tool_use",
    "toolUse": "tool_use",
    "function": "tool_use",
    "function_call": "tool_use",
    "custom_tool_call": "tool_use",
    "tool_result": "tool_result",
    "toolResult": "tool_result",
    "thinking": "thinking",
    "redacted_thinking": "thinking",
    "reasoning": "thinking",
    "reasoningContent": "thinking",
}

# An image costs about 1,500 tokens whatever its file size, and a PDF far less than its base64.
IMAGE_WEIGHT = 5000
PAYLOAD_SHARE = 8
BASE64 = re.compile(r"[\w+/=:;,.-]{256}")
REDACTED = re.compile(r"\W{0,2}redacted(-by-litellm)?\W{0,2}", re.IGNORECASE)
TRUNCATED = b"litellm_truncated"
BILLING_HEADER = "x-anthropic-billing-header:"

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode


class Block(msgspec.Struct, gc=False):
    """The smallest part of a prompt at whose end a cache entry can be asked for."""

    role: str
    kind: str
    path: str  # within its message
    content: bytes  # canonical JSON
    digest: bytes
    weight: int  # bytes of text that would cost as many tokens
    ttl: int | None  # None if unmarked
    has_image: bool
    is_censored: bool


class Canonical:
    """Rewrites one block with its own keys sorted and no markers, noting what it meets."""

    __slots__ = ("has_image", "is_redacted", "ttl", "weight_change")

    def __init__(self) -> None:
        self.ttl: int | None = None
        self.weight_change = 0
        self.has_image = False
        self.is_redacted = False

    def of(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.of(item) for item in value]
        if not isinstance(value, dict):
            return value
        weight_change = self.weight_change
        result = self.of_members(value)
        if value.get("type") in IMAGE_TYPES or "image" in value:
            self.has_image = True
            self.weight_change = weight_change + IMAGE_WEIGHT - len(encode(result))
        elif isinstance(text := result.get("text"), str):
            self.is_redacted |= bool(REDACTED.fullmatch(text))
            if result.get("type") in TEXT_TYPES:
                del result["type"]
        return result

    def of_members(self, value: dict[str, Any]) -> dict[str, Any]:
        result = {}
        for key in sorted(value):
            item = value[key]
            if item is None or key in ECHOED_KEYS:
                continue
            if key in MARKER_KEYS:
                self.ttl = marker_ttl(item)
            elif key in VERBATIM_KEYS:
                result[key] = item
            elif not isinstance(item, str):
                result[key] = self.of(item)
            elif key == "content":
                result[key] = [self.of({"text": item})]
            else:
                result[key] = item
                if key in PAYLOAD_KEYS and BASE64.match(item):
                    self.weight_change += len(item) // PAYLOAD_SHARE - len(item)
        return result


def marker_ttl(marker: Any) -> int:
    """Return the seconds that a marker asks for, or DEFAULT_TTL if it leaves that open."""
    return TTL_SECONDS.get(str(member(marker, "ttl")), DEFAULT_TTL)


def make_block(value: Any, role: str, path: str = "", label: bytes = b"") -> Block:
    """Return a block. `label` is what else of its message the model sees."""
    if not isinstance(value, dict):
        value = {"text": value}
    elif "cachePoint" in value:
        return lone_marker(value["cachePoint"], role)
    canonical = Canonical()
    members = canonical.of(value)
    content = encode(members)
    return Block(
        role,
        kind_of(members, role),
        path,
        content,
        xxh3_64_digest(content) + role.encode() + label,
        len(content) + canonical.weight_change,
        canonical.ttl,
        canonical.has_image,
        canonical.is_redacted or TRUNCATED in content,
    )


def kind_of(members: dict[str, Any], role: str) -> str:
    if role == "tool":
        return "tool_result"
    text = members.get("text")
    if isinstance(text, str):
        return "billing" if text.startswith(BILLING_HEADER) else "text" if text else "empty"
    return KINDS.get(str(members.get("type") or next(iter(members), "")), "other")


def lone_marker(marker: Any, role: str) -> Block:
    """Return a marker that is no part of the block that it follows, such as a cachePoint."""
    return Block(role, MARKER, "", b"", b"", 0, marker_ttl(marker), False, False)


def blocks_of(element: Raw, section: str) -> list[Block]:
    """Return the blocks of one element of the tools, the system prompt or the messages."""
    value = decode(element)
    if section == MESSAGES:
        return message_blocks(value)
    # A deferred tool enters the prompt later, when a tool search finds it.
    return [] if member(value, "defer_loading") else [make_block(value, section)]


def message_blocks(message: Any) -> list[Block]:
    if not isinstance(message, dict):
        return [make_block(message, "user")]
    if "role" not in message or not ("content" in message or "tool_calls" in message):
        # An item of the Responses API that is not a message.
        is_output = str(message.get("type")).endswith("_output")
        return [make_block(message, str(message.get("role", "tool" if is_output else "assistant")))]
    role = str(message["role"])
    names = message.get("name"), message.get("tool_call_id")
    label = encode(names) if any(names) else b""
    blocks = [make_block(value, role, path, label) for path, value in message_parts(message)]
    if (marker := message.get("cache_control")) is not None:
        blocks.append(lone_marker(marker, role))
    return blocks


def message_parts(message: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key in ("thinking_blocks", "content", "tool_calls", "function_call"):
        value = message.get(key)
        if isinstance(value, list):
            for index, part in enumerate(value):
                yield f".{key}[{index}]", part
        elif value is not None:
            yield f".{key}", value


def as_seen(blocks: Iterable[Block], provider: str | None) -> list[Block]:
    """Return the blocks that the model sees, each lone marker moved onto the block before it."""
    # Claude Code sends a nonce in a billing block, which only the Claude API takes out.
    unseen = (MARKER, "billing") if provider == "anthropic" else (MARKER,)
    seen: list[Block] = []
    for block in blocks:
        if block.kind not in unseen:
            seen.append(block)
        elif block.ttl is not None and seen:
            seen[-1] = msgspec.structs.replace(seen[-1], ttl=block.ttl)
    return seen


def split_list(section: Raw) -> list[Raw]:
    """Return the elements of the tools or the system prompt. A lone string is one element."""
    opening = bytes(memoryview(section)[:2])
    if opening[0] == ord("["):
        return msgspec.json.decode(section, type=list[Raw])
    return [] if opening in (b"nu", b'""') else [section]


def tool_name(content: bytes) -> str:
    """Return the name of the tool that a block defines."""
    tool = decode(content)
    definition = tool.get("function") or tool.get("toolSpec") or tool.get("custom") or tool
    return str(member(definition, "name") or tool.get("server_label") or tool.get("type"))
