"""The parts of the providers' responses that are read.

One struct covers every API, so that a response is decoded once, before its API is known. Fields
stand in the order in which they are usually logged, which is the order that decodes fastest.
"""

import msgspec

from ..counts import Amount, Count
from ..times import Time

# A raw value that is no longer than this holds nothing.
SIZE_OF_NULL = len("null")


class Part(msgspec.Struct, gc=False):
    """An object in a log. Keys that are not declared are skipped unparsed."""


class CamelPart(Part, rename="camel"):
    """An object whose keys are in camel case."""


class WritesByTtl(Part):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None
    # LiteLLM's names for OpenAI's TTLs, then OpenAI's own.
    ephemeral_30m_input_tokens: Count | None = None
    ephemeral_12h_input_tokens: Count | None = None
    ttl_30m_tokens: Count | None = None
    ttl_12h_tokens: Count | None = None


class Details(Part):
    """OpenAI's breakdown of an input or output count."""

    cached_tokens: Count | None = None
    audio_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_write_tokens_details: WritesByTtl | None = None
    # LiteLLM
    cache_creation_tokens: Count | None = None
    cache_creation_token_details: WritesByTtl | None = None
    text_tokens: Count | None = None
    # LangChain
    cache_read: Count | None = None
    cache_creation: Count | None = None


class ServerTools(Part):
    web_search_requests: Count | None = None


class CacheDetail(CamelPart):
    ttl: str = ""
    input_tokens: Count = 0


class SdkDetails(CamelPart):
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class ClaudeUsage(Part):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: WritesByTtl | None = None
    output_tokens: Count | None = None
    server_tool_use: ServerTools | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    iterations: "list[Iteration] | None" = None
    speed: str | None = None


class Iteration(ClaudeUsage):
    type: str | None = None
    model: str | None = None


class Usage(ClaudeUsage):
    """A usage object of any API."""

    # OpenAI
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None
    input_tokens_details: Details | None = None
    # LangChain, DeepSeek, Mistral, Together and Codex, and OpenRouter's cost
    input_token_details: Details | None = None
    prompt_cache_hit_tokens: Count | None = None
    num_cached_tokens: Count | None = None
    cached_tokens: Count | None = None
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    cost: Amount | None = None
    # Converse. Nova and raw HTTP bodies have the names that end in Count.
    converse_input: Count | None = msgspec.field(default=None, name="inputTokens")
    converse_output: Count | None = msgspec.field(default=None, name="outputTokens")
    converse_total: Count | None = msgspec.field(default=None, name="totalTokens")
    converse_read: Count | None = msgspec.field(default=None, name="cacheReadInputTokens")
    converse_write: Count | None = msgspec.field(default=None, name="cacheWriteInputTokens")
    nova_read: Count | None = msgspec.field(default=None, name="cacheReadInputTokenCount")
    nova_write: Count | None = msgspec.field(default=None, name="cacheWriteInputTokenCount")
    camel_write: Count | None = msgspec.field(default=None, name="cacheCreationInputTokens")
    cache_details: list[CacheDetail] | None = msgspec.field(default=None, name="cacheDetails")
    # The AI SDK for TypeScript has Converse's names for the totals, and these.
    sdk_read: Count | None = msgspec.field(default=None, name="cachedInputTokens")
    sdk_details: SdkDetails | None = msgspec.field(default=None, name="inputTokenDetails")
    # Home-made logs: the names of our own columns.
    uncached_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    write_5m_tokens: Count | None = None
    write_1h_tokens: Count | None = None
    write_30m_tokens: Count | None = None
    write_12h_tokens: Count | None = None


class MissReason(Part):
    type: str | None = None
    cache_missed_input_tokens: Count | None = None


class Diagnostics(Part):
    """Claude's account of a miss."""

    cache_miss_reason: MissReason | None = None


class CacheDiagnostics(Part):
    """OpenAI's account of a miss."""

    type: str | None = None
    reason: str | None = None
    cache_missed_tokens: Count | None = None


class CacheOptions(Part):
    ttl: str | None = None


class Named(Part):
    """Any object of which only a name is wanted."""

    id: str | None = None
    type: str | None = None
    model: str | None = None
    to: "Named | None" = None


class Metrics(CamelPart):
    """Converse's `metrics`, and the counts and times that InvokeModel adds to a stream."""

    latency_ms: Amount | None = None
    invocation_latency: Amount | None = None
    first_byte_latency: Amount | None = None
    input_token_count: Count | None = None
    output_token_count: Count | None = None
    cache_read_input_token_count: Count | None = None
    cache_write_input_token_count: Count | None = None


class Router(CamelPart):
    invoked_model_id: str | None = None


class Trace(CamelPart):
    prompt_router: Router | None = None


class Headers(Part):
    date: str | None = None


class BotoMetadata(Part):
    request_id: str | None = msgspec.field(default=None, name="RequestId")
    headers: Headers | None = msgspec.field(default=None, name="HTTPHeaders")


class StreamMetadata(CamelPart):
    """The last event of a Converse stream."""

    usage: Usage | None = None
    metrics: Metrics | None = None
    service_tier: Named | None = None
    trace: Trace | None = None


class Modality(CamelPart):
    modality: str | None = None
    token_count: Count | None = None


class GeminiUsage(CamelPart):
    prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    tool_use_prompt_token_count: Count | None = None
    total_token_count: Count | None = None
    prompt_tokens_details: list[Modality] | None = None
    service_tier: str | None = None
    traffic_type: str | None = None


class Response(Part):
    """A response, an event of a stream, or a batch's envelope around a response."""

    id: str | None = None
    type: str | None = None
    object: str | None = None
    created: Time | None = None
    model: str | None = None
    usage: Usage | None = None
    # Claude
    diagnostics: Diagnostics | None = None
    message: "Response | str | None" = None
    content_block: Named | None = None
    # OpenAI and those who copy it
    service_tier: str | None = None
    created_at: Time | None = None
    completed_at: Time | None = None
    status: str | int | None = None
    error: msgspec.Raw = msgspec.Raw()
    prompt_cache_key: str | None = None
    prompt_cache_options: CacheOptions | None = None
    prompt_cache_diagnostics: CacheDiagnostics | None = None
    conversation: Named | str | None = None
    user: str | None = None
    provider: str | None = None
    # Bedrock
    metrics: Metrics | None = None
    metadata: StreamMetadata | None = None
    converse_tier: Named | None = msgspec.field(default=None, name="serviceTier")
    trace: Trace | None = None
    boto: BotoMetadata | None = msgspec.field(default=None, name="ResponseMetadata")
    invocation: Metrics | None = msgspec.field(
        default=None, name="amazon-bedrock-invocationMetrics"
    )
    # Gemini
    gemini_usage: GeminiUsage | None = msgspec.field(default=None, name="usageMetadata")
    model_version: str | None = msgspec.field(default=None, name="modelVersion")
    response_id: str | None = msgspec.field(default=None, name="responseId")
    create_time: Time | None = msgspec.field(default=None, name="createTime")
    # Where a wrapper, a batch or a stream keeps the response itself
    response: "Response | list[Response] | None" = None
    result: "Response | str | None" = None
    body: "Response | list[Response] | None" = None
    stream: "list[Response] | bool | None" = None
    custom_id: str | None = None
