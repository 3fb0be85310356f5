"""Tools, system prompts and messages as blocks, in a form that the logger cannot affect."""

import re
from typing import Any

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from .body import ATTACHMENT, CENSORED, CITATIONS, IMAGE, NONCE, member

TOOLS, SYSTEM, MESSAGES = "tools", "system", "messages"
MARKER, BILLING = "marker", "billing"
SYSTEM_ROLES = ("system", "developer")
HEAD_ROLES = (TOOLS, *SYSTEM_ROLES)
DEFAULT_TTL = 0
TTL = re.compile(r"(\d{1,4})([mh])")

MARKER_KEYS = frozenset({"cache_control", "cachePoint", "prompt_cache_breakpoint"})
ECHOED_KEYS = frozenset({"annotations", "logprobs"})
# The model sees these values as they were written, so the order of their keys matters.
VERBATIM_KEYS = frozenset({"input_schema", "parameters", "json", "input", "arguments", "args"})
PART_KEYS = ("thinking_blocks", "content", "parts", "tool_calls", "function_call")
PROSE_KEYS = frozenset({"text", "content"})
PAYLOAD_KEYS = frozenset({"data", "bytes", "file_data"})
TEXT_TYPES = ("text", "input_text", "output_text")
IMAGE_TYPES = ("image", "image_url", "input_image")
ATTACHMENT_TYPES = {"document", "file", "input_file", "input_audio", "container_upload"}
ATTACHMENT_TYPES |= {"blob", "uri"}  # in the GenAI conventions
ATTACHMENT_KEYS = frozenset(
    {"document", "video", "audio", "inlineData", "inline_data", "fileData", "file_data"}
)
# Each API's names for the kinds of block that a cache treats differently.
KIND_NAMES = {
    "tool_use": "tool_use toolUse tool_call function functionCall function_call custom_tool_call",
    "tool_result": "tool_result toolResult tool_call_response functionResponse",
    "thinking": "thinking redacted_thinking reasoning reasoningContent",
}
KINDS = {name: kind for kind, names in KIND_NAMES.items() for name in names.split()}

# An image costs about 1,500 tokens whatever its file size, and a PDF far less than its base64.
IMAGE_WEIGHT = 5000
PAYLOAD_SHARE = 8
BASE64 = re.compile(r"[\w+/=:;,.-]{256}")
REDACTED = re.compile(r"\W{0,2}redacted(-by-litellm)?\W{0,2}", re.IGNORECASE)
LONGEST_REDACTION = 24
TRUNCATED = b"litellm_truncated"
CUT = re.compile(rb"\(litellm_truncated skipped (\d{1,9}) chars(?:[^()]|\([^()]*\))*+\)")
# Less than this in common is within a provider's rounding: 128 tokens.
OPENING_BYTES = 512
BILLING_HEADER = "x-anthropic-billing-header:"

encode = msgspec.json.Encoder().encode
encode_sorted = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder().decode
decode_list = msgspec.json.Decoder(list[Raw]).decode


class Block(msgspec.Struct, gc=False):
    """The smallest part of a prompt at whose end a cache entry can be asked for."""

    role: str
    path: str = ""  # within its message
    kind: str = MARKER
    ttl: int | None = None  # None if unmarked
    content: bytes = b""  # canonical JSON
    digest: bytes = b""
    weight: int = 0  # bytes of text that would cost as many tokens
    traits: int = 0
    opening: int | None = None  # the hash of how a long block begins
    name: str = ""  # of a tool
    variants: tuple[bytes, ...] = ()  # a head block's digests under each normalisation


def make_block(value: Any, role: str, path: str = "", label: bytes = b"") -> Block:
    """Return a block. `label` is what else of its message the model sees."""
    if type(value) is not dict:
        value = {"text": value}
    elif "cachePoint" in value and len(value) == 1:
        return Block(role, ttl=marker_ttl(value["cachePoint"]))
    block = Block(role, path)
    normalise(value, block)
    if value.get("type") == "text":  # the GenAI conventions, in which the text is `content`
        if "content" not in value:  # all that a tracer leaves of a cachePoint
            return Block(role, ttl=block.ttl)
        value = {"text": value["content"]}
    block.kind = "tool_result" if role == "tool" else kind_of(value)
    if block.kind == BILLING:
        block.traits = NONCE
    if role == TOOLS:
        tool = value.get("function") or value.get("toolSpec") or value.get("custom") or value
        block.name = str(member(tool, "name") or value.get("server_label") or value.get("type"))
    block.content = content = encode_sorted(value)
    block.digest = xxh3_64_digest(content) + role.encode() + label
    block.weight += len(content)
    if len(content) > OPENING_BYTES:
        block.opening = xxh3_64_intdigest(content[:OPENING_BYTES])
    if TRUNCATED in content:
        # LiteLLM keeps both ends of a long text and the length of the rest, which identify it.
        cuts = list(CUT.finditer(content))
        block.weight += sum(int(cut[1]) - len(cut[0]) for cut in cuts)
        block.traits |= 0 if cuts else CENSORED
    return block


def normalise(value: dict[str, Any], block: Block) -> None:
    """Take out, in place, what the model does not see, and note it on the block."""
    weight = block.weight
    for key, item in tuple(value.items()):
        if type(item) is not str:
            normalise_member(value, key, block)
        elif key in PROSE_KEYS:
            if len(item) < LONGEST_REDACTION and REDACTED.fullmatch(item):
                block.traits |= CENSORED
        elif key in PAYLOAD_KEYS and BASE64.match(item):
            block.weight += len(item) // PAYLOAD_SHARE - len(item)
    type_name = str(value.get("type"))
    if type_name in TEXT_TYPES:
        if "text" in value:
            del value["type"]
    elif type_name in IMAGE_TYPES or "image" in value:
        block.traits |= IMAGE | ATTACHMENT
        block.weight = weight + IMAGE_WEIGHT - len(encode(value))
    elif type_name in ATTACHMENT_TYPES or not ATTACHMENT_KEYS.isdisjoint(value):
        block.traits |= ATTACHMENT


def normalise_member(value: dict[str, Any], key: str, block: Block) -> None:
    item = value[key]
    if item is None or key in ECHOED_KEYS:
        del value[key]
    elif key in MARKER_KEYS:
        block.ttl = marker_ttl(value.pop(key))
    elif key in VERBATIM_KEYS:
        value[key] = Raw(encode(item))
    elif type(item) is dict:
        if key == "citations" and item.get("enabled"):
            block.traits |= CITATIONS
        normalise(item, block)
    elif type(item) is list:
        for part in item:
            if type(part) is dict:
                normalise(part, block)
        if len(item) == 1 and type(item[0]) is dict and item[0].keys() == {"text"}:
            value[key] = item[0]["text"]


def marker_ttl(marker: Any) -> int:
    """Return the seconds that a marker asks for, or DEFAULT_TTL if it leaves that open."""
    asked = (ttl := member(marker, "ttl")) and TTL.fullmatch(str(ttl))
    return int(asked[1]) * (60 if asked[2] == "m" else 3600) if asked else DEFAULT_TTL


def kind_of(value: dict[str, Any]) -> str:
    text = value.get("text")
    if type(text) is str:
        return BILLING if text.startswith(BILLING_HEADER) else "text" if text else "empty"
    return KINDS.get(str(value.get("type") or next(iter(value), "")), "other")


def blocks_of(element: Raw, section: str) -> list[Block]:
    """Return the blocks of one element of the tools, the system prompt or the messages."""
    value = decode(element)
    if section == MESSAGES:
        return message_blocks(value)
    # Gemini wraps the parts of its system prompt, and its tools.
    for key in ("parts", "functionDeclarations", "function_declarations"):
        if type(wrapped := member(value, key)) is list:
            return [make_block(part, section, f".{key}[{n}]") for n, part in enumerate(wrapped)]
    # A deferred tool enters the prompt later, when a tool search finds it.
    return [] if member(value, "defer_loading") else [make_block(value, section)]


def message_blocks(message: Any) -> list[Block]:
    if not isinstance(message, dict):
        return [make_block(message, "user")]
    is_message = "role" in message and ("content" in message or "tool_calls" in message)
    if not (is_message or "parts" in message):
        # An item of the Responses API that is not a message.
        is_output = str(message.get("type")).endswith("_output")
        return [make_block(message, str(message.get("role", "tool" if is_output else "assistant")))]
    role = str(message.get("role") or "user")
    if role == "model":
        role = "assistant"
    label = b""
    if "name" in message or "tool_call_id" in message:
        label = f"{message.get('name') or ''}{message.get('tool_call_id') or ''}".encode()
    blocks = []
    for key in PART_KEYS:
        parts = message.get(key)
        if type(parts) is list:
            for index, part in enumerate(parts):
                blocks.append(make_block(part, role, f".{key}[{index}]", label))
        elif parts is not None:
            blocks.append(make_block(parts, role, f".{key}", label))
    if (marker := message.get("cache_control")) is not None:
        blocks.append(Block(role, ttl=marker_ttl(marker)))
    return blocks


def split_list(section: Raw) -> list[Raw]:
    """Return the elements of the tools or the system prompt. A lone string is one element."""
    opening = bytes(memoryview(section)[:2])
    if opening[0] == ord("["):
        return decode_list(section)
    return [] if opening in (b"nu", b'""') else [section]


def sort_keys(content: bytes) -> bytes:
    return encode_sorted(decode(content))


def hash_settings(settings: dict[str, Any]) -> int:
    return xxh3_64_intdigest(encode_sorted(settings)) if settings else 0
