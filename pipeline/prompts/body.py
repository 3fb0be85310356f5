"""A request body of the Claude, Converse, Gemini or OpenAI APIs, split but not parsed."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Raw

from ..prices.rules import cache_rule

Family = Literal["marked", "implicit", "automatic"]

# What a block can hold that bears on the whole prompt, as bits.
IMAGE, ATTACHMENT, CITATIONS, CENSORED, NONCE = 1, 2, 4, 8, 16
ABSENT = Raw(b"null")
# The Claude API's limit, and the highest of any.
Messages = Annotated[list[Raw], msgspec.Meta(max_length=100_000)]
SESSION_IN_USER_ID = re.compile(r'_session_([\w-]+)$|"session_id"\s*:\s*"([^"]+)"')
# A setting at its default means the same as no setting.
DEFAULTS: list[Any] = [None, "auto", "standard", {"type": "auto"}, {"auto": {}}]
DEFAULTS += [{"type": "disabled"}, {"type": "text"}]


class ToolConfig(msgspec.Struct, gc=False, rename="camel"):
    """Where Converse keeps its tools."""

    tools: Raw = ABSENT
    tool_choice: Any = None


class GeminiConfig(msgspec.Struct, gc=False):
    """Where Gemini's SDK keeps all but the messages."""

    tools: Raw = ABSENT
    system_instruction: Raw = ABSENT
    cached_content: Any = None


class Body(msgspec.Struct, gc=False, omit_defaults=True):
    """What caching depends on. The APIs share one struct, as their names do not clash."""

    model: Any = None
    model_id: Any = msgspec.field(default=None, name="modelId")
    tools: Raw = ABSENT
    functions: Raw = ABSENT
    tool_config: ToolConfig | None = msgspec.field(default=None, name="toolConfig")
    system: Raw = ABSENT
    instructions: Raw = ABSENT
    messages: Messages | None = None
    input: Messages | str | None = None
    contents: Messages | str | None = None
    gemini_system: Raw = msgspec.field(default=ABSENT, name="systemInstruction")
    system_instruction: Raw = ABSENT
    config: GeminiConfig | str | None = None

    cache_control: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None
    prompt_cache_key: Any = None

    speed: Any = None
    tool_choice: Any = None
    thinking: Any = None
    output_config: Any = None
    output_format: Any = None
    converse_output: Any = msgspec.field(default=None, name="outputConfig")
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
    gemini_cache: Any = msgspec.field(default=None, name="cachedContent")
    cached_content: Any = None
    metadata: Any = None
    user: Any = None
    safety_identifier: Any = None
    # Set where this is no body but an HTTP request around one.
    url: Any = None

    @property
    def is_whole(self) -> bool:
        """Whether the body holds the prompt, with no part of it kept on the server."""
        is_continued = self.previous_response_id or self.conversation or self.prompt
        is_stored = self.gemini_cache or self.cached_content or self.sdk_config.cached_content
        has_messages = self.messages or self.input or self.contents
        return bool(has_messages and not is_continued and not is_stored)

    @property
    def sdk_config(self) -> GeminiConfig:
        return self.config if isinstance(self.config, GeminiConfig) else GeminiConfig()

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

    def setup(self) -> "Body":
        """Return the body without its messages and its caller: what a workload always sends."""
        body = msgspec.structs.replace(self, messages=None, input=None, contents=None)
        body.prompt_cache_key = body.metadata = body.user = body.safety_identifier = None
        return body

    def tool_list(self) -> tuple[str, Raw]:
        """Return the path of the tools and their JSON."""
        return first_present(
            ("toolConfig.tools", self.tool_config.tools if self.tool_config else ABSENT),
            ("tools", self.tools),
            ("functions", self.functions),
            ("config.tools", self.sdk_config.tools),
        )

    def system_prompt(self) -> tuple[str, Raw]:
        """Return the path of the system prompt and its JSON."""
        return first_present(
            ("system", self.system),
            ("instructions", self.instructions),
            ("systemInstruction", self.gemini_system),
            ("system_instruction", self.system_instruction),
            ("config.system_instruction", self.sdk_config.system_instruction),
        )

    def message_list(self) -> tuple[str, list[Raw]]:
        """Return the path of the messages and the JSON of each."""
        if self.messages:
            return "messages", self.messages
        path, messages = ("contents", self.contents) if self.contents else ("input", self.input)
        if isinstance(messages, str):
            return path, [Raw(msgspec.json.encode(messages))]
        return path, messages or []

    @property
    def claude_output(self) -> Any:
        return self.output_config or member(self.model_fields, "output_config")

    def system_settings(self, family: Family, traits: int) -> dict[str, Any]:
        """Return the settings whose change loses all that is cached after the tools."""
        output_format = (
            member(self.claude_output, "format")
            or self.output_format
            or member(self.converse_output, "textFormat")
            or self.response_format
            or member(self.text, "format")
        )
        if family == "marked":
            return without_defaults(
                speed=self.speed,
                output_format=output_format,
                citations=bool(traits & CITATIONS) or None,
            )
        verbosity = self.verbosity or member(self.text, "verbosity")
        return without_defaults(
            parallel_tool_calls=False if self.parallel_tool_calls is False else None,
            output_format=output_format,
            reasoning_effort=self.reasoning_effort or member(self.reasoning, "effort"),
            verbosity=None if verbosity == "medium" else verbosity,
        )

    def message_settings(self, family: Family, traits: int) -> dict[str, Any]:
        """Return the settings whose change loses the cached messages."""
        if family != "marked":
            return {}
        extra = self.model_fields
        effort = member(self.claude_output, "effort") or self.reasoning_effort
        return without_defaults(
            tool_choice=self.tool_config.tool_choice if self.tool_config else self.tool_choice,
            thinking=self.thinking or member(extra, "thinking") or self.reasoning,
            effort=None if effort == "high" else effort,
            parallel_tool_calls=False if self.parallel_tool_calls is False else None,
            images=bool(traits & IMAGE) or None,
        )

    def caller(self) -> tuple[str | None, str | None]:
        """Return the user and the session. Claude Code packs both into `metadata.user_id`."""
        user = first_text(member(self.metadata, "user_id"), self.safety_identifier, self.user)
        if user and (packed := SESSION_IN_USER_ID.search(user)):
            return user[: packed.start()] if packed[1] else None, packed[1] or packed[2]
        return user, first_text(self.conversation, member(self.conversation, "id"))


decode_body = msgspec.json.Decoder(Body | str).decode


def read_body(data: bytes | Raw | str) -> Body:
    """Split a body, also one that was logged as a JSON string. Raises `msgspec.DecodeError`."""
    body: Body | str = decode_body(data)
    return body if isinstance(body, Body) else read_body(body)


@lru_cache(maxsize=1024)
def family_of(model: str | None) -> Family:
    """Return how a model caches: at markers, at message ends too (GPT-5.6 on), or unasked."""
    mechanism = cache_rule(None, model).mechanism
    return mechanism if mechanism in ("implicit", "automatic") else "marked"


def member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def first_present(*members: tuple[str, Raw]) -> tuple[str, Raw]:
    return next((found for found in members if found[1] is not ABSENT), members[0])


def first_text(*values: Any) -> str | None:
    for value in filter(None, values):
        if isinstance(value, str):
            return value
    return None


def without_defaults(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in DEFAULTS}
