"""A request body of the Claude, Converse, OpenAI Chat or Responses API, split but not parsed."""

import re
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Raw

from ..prices.rules import cache_rule

Family = Literal["marked", "implicit", "automatic"]

ABSENT = Raw(b"null")
SESSION_IN_USER_ID = re.compile(r'_session_([\w-]+)$|"session_id"\s*:\s*"([^"]+)"')
# A setting at its default means the same as no setting.
DEFAULTS: tuple[Any, ...] = (
    "auto",
    {"type": "auto"},
    {"auto": {}},
    {"type": "disabled"},
    "standard",
)


class ToolConfig(msgspec.Struct, gc=False, rename="camel"):
    """Where Converse keeps its tools."""

    tools: Raw = ABSENT
    tool_choice: Any = None


class Body(msgspec.Struct, gc=False):
    """What caching depends on. The APIs share one struct, as their names do not clash."""

    model: Any = None
    model_id: Any = msgspec.field(default=None, name="modelId")
    tools: Raw = ABSENT
    functions: Raw = ABSENT
    tool_config: ToolConfig | None = msgspec.field(default=None, name="toolConfig")
    system: Raw = ABSENT
    instructions: Raw = ABSENT
    messages: list[Raw] | None = None
    input: list[Raw] | str | None = None

    cache_control: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None
    prompt_cache_key: Any = None

    speed: Any = None
    tool_choice: Any = None
    thinking: Any = None
    output_config: Any = None
    model_fields: Any = msgspec.field(default=None, name="additionalModelRequestFields")
    parallel_tool_calls: Any = None
    response_format: Any = None
    text: Any = None
    reasoning: Any = None
    reasoning_effort: Any = None
    verbosity: Any = None

    previous_response_id: Any = None
    conversation: Any = None
    prompt: Any = None
    metadata: Any = None
    user: Any = None
    safety_identifier: Any = None

    @property
    def is_whole(self) -> bool:
        """Whether the body holds the prompt, with no part of it kept on the server."""
        is_continued = self.previous_response_id or self.conversation or self.prompt
        return bool(self.messages or self.input) and not is_continued

    @property
    def is_converse(self) -> bool:
        """Whether the first block is spelled as only Converse does: with no type."""
        first = msgspec.json.decode(self.messages[0]) if self.messages else None
        match member(first, "content"):
            case [dict(block), *_]:
                return "type" not in block
        return False

    def model_name(self) -> str | None:
        return first_text(self.model, self.model_id)

    def tool_list(self) -> tuple[str, Raw]:
        """Return the path of the tools and their JSON."""
        if self.tool_config:
            return "toolConfig.tools", self.tool_config.tools
        if self.functions is not ABSENT and self.tools is ABSENT:
            return "functions", self.functions
        return "tools", self.tools

    def system_prompt(self) -> tuple[str, Raw]:
        """Return the path of the system prompt and its JSON."""
        if self.system is ABSENT:
            return "instructions", self.instructions
        return "system", self.system

    def message_list(self) -> tuple[str, list[Raw]]:
        """Return the path of the messages and the JSON of each."""
        if self.messages:
            return "messages", self.messages
        if isinstance(self.input, str):
            return "input", [Raw(msgspec.json.encode(self.input))]
        return "input", self.input or []

    def system_settings(self, family: Family) -> dict[str, Any]:
        """Return the settings whose change loses all that is cached after the tools."""
        if family == "marked":
            return without_defaults(speed=self.speed)
        output_format = self.response_format or member(self.text, "format")
        verbosity = self.verbosity or member(self.text, "verbosity")
        return without_defaults(
            parallel_tool_calls=False if self.parallel_tool_calls is False else None,
            output_format=None if output_format == {"type": "text"} else output_format,
            reasoning_effort=self.reasoning_effort or member(self.reasoning, "effort"),
            verbosity=None if verbosity == "medium" else verbosity,
        )

    def message_settings(self, family: Family, has_images: bool) -> dict[str, Any]:
        """Return the settings whose change loses the cached messages."""
        if family != "marked":
            return {}
        extra = self.model_fields
        output_config = self.output_config or member(extra, "output_config")
        return without_defaults(
            tool_choice=self.tool_config.tool_choice if self.tool_config else self.tool_choice,
            thinking=self.thinking or member(extra, "thinking") or self.reasoning,
            effort=member(output_config, "effort") or self.reasoning_effort,
            images=has_images or None,
        )

    def caller(self) -> tuple[str | None, str | None]:
        """Return the user and the session. Claude Code packs both into `metadata.user_id`."""
        user = first_text(member(self.metadata, "user_id"), self.safety_identifier, self.user)
        if user and (packed := SESSION_IN_USER_ID.search(user)):
            return user[: packed.start()] if packed[1] else None, packed[1] or packed[2]
        return user, first_text(self.conversation, member(self.conversation, "id"))


decode_body = msgspec.json.Decoder(Body | str).decode


def read_body(data: Body | bytes | memoryview | Raw | str) -> Body:
    """Split a body, also one that was logged as a JSON string. Raises `msgspec.DecodeError`."""
    return data if isinstance(data, Body) else read_body(decode_body(data))


@lru_cache(maxsize=1024)
def family_of(model: str | None) -> Family:
    """Return how a model caches: at markers, at message ends too (GPT-5.6 on), or unasked."""
    mechanism = cache_rule(None, model).mechanism
    return mechanism if mechanism in ("implicit", "automatic") else "marked"


def member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def first_text(*values: Any) -> str | None:
    for value in values:
        if value and isinstance(value, str):
            return value
    return None


def without_defaults(**settings: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in settings.items()
        if value is not None and value not in DEFAULTS
    }
