"""One span's attributes as a row. Each tracer has its own names and its own way of counting."""

import msgspec
from msgspec import Raw
from xxhash import xxh3_128_hexdigest

from ...schema import Request
from ..counts import Amount, Count, exclusive, flag, inclusive
from ..faults import describe
from ..labels import safe_label
from ..models import name_model, tier_name
from ..reader import Skipped, Unreadable
from ..times import set_end, set_start
from .otlp import Span

NO_COUNTS = "span with no token counts"
# These leave the cache out of the input count, against the conventions.
EXCLUSIVE_SCOPES = ("instrumentation.bedrock", "instrumentation.botocore", "claude_code")
NOT_MODEL_CALLS = (
    *("invoke_agent", "invoke_workflow", "create_agent", "execute_tool", "embeddings"),
    *("AGENT", "CHAIN", "TOOL", "EMBEDDING", "RETRIEVER", "RERANKER"),
)
# The names of each field of `Attributes`, the preferred one first.
NAMES = {
    "input_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ),
    "uncached_tokens": ("input_tokens",),
    "output_tokens": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        *("llm.token_count.completion", "output_tokens"),
    ),
    "cache_read_tokens": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        *("llm.token_count.prompt_details.cache_read", "cache_read_tokens"),
    ),
    "cache_write_tokens": (
        *("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens"),
        *("gen_ai.usage.cache_creation_input_tokens", "llm.token_count.prompt_details.cache_write"),
        "cache_creation_tokens",
    ),
    "operation": ("gen_ai.operation.name", "openinference.span.kind"),
    "method": ("rpc.method",),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "served_model": ("gen_ai.response.model", "llm.model_name", "model"),
    "asked_model": ("gen_ai.request.model",),
    "response_id": ("gen_ai.response.id", "request_id"),
    "session_id": ("gen_ai.conversation.id", "session.id"),
    "agent_id": ("gen_ai.agent.id", "gen_ai.agent.name", "agent_id"),
    "workload": ("workload", "service.name"),
    "user": ("user.id", "enduser.id"),
    "region": ("cloud.region",),
    "tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "duration_ms": ("duration_ms",),
    "ttft_ms": ("ttft_ms",),
    "ttft_seconds": ("gen_ai.response.time_to_first_chunk",),
    "cost_usd": ("cost_usd",),
}
FIELD_OF = {name: field for field, names in NAMES.items() for name in reversed(names)}


class Attributes(msgspec.Struct, gc=False):
    input_tokens: Count | None = None
    uncached_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    operation: str | None = None
    method: str | None = None
    provider: str | None = None
    served_model: str | None = None
    asked_model: str | None = None
    response_id: str | None = None
    session_id: str | int | None = None
    agent_id: str | int | None = None
    workload: str | None = None
    user: str | int | None = None
    region: str | None = None
    tier: str | None = None
    duration_ms: Amount | None = None
    ttft_ms: Amount | None = None
    ttft_seconds: Amount | None = None
    cost_usd: Amount | None = None


decode_value = msgspec.json.Decoder(dict[str, object]).decode


def span_row(span: Span) -> Request:
    """Return the model call that a span records, or raise Skipped."""
    found = known_attributes(span.attributes)
    row = counted(found, span.scope)
    if not row.prompt_tokens and not row.output_tokens:
        raise Skipped(NO_COUNTS)
    if found.operation in NOT_MODEL_CALLS:
        raise Skipped("span of an agent, a tool or an embedding, not of one model call")
    # Only the id that was asked for shows a Bedrock profile.
    is_bedrock_id = "." in (found.asked_model or "").partition("-")[0]
    model = (is_bedrock_id and found.asked_model) or found.served_model or found.asked_model
    name_model(row, model or None, found.provider)
    row.request_id = found.response_id or span_name(span)
    row.session_id, row.agent_id, row.user = map(
        label, (found.session_id, found.agent_id, found.user)
    )
    if not (found.workload or "").startswith("unknown_service"):
        row.workload = label(found.workload)
    row.region, row.logged_usd = found.region, found.cost_usd
    row.tier = found.tier and tier_name(found.tier)
    row.ttft_ms = found.ttft_ms if found.ttft_seconds is None else found.ttft_seconds * 1000
    row.latency_ms = (
        (span.end - span.start) / 1e6 if 0 < span.start <= span.end else found.duration_ms
    )
    if span.start:
        set_start(row, span.start)
    else:
        set_end(row, span.end or None)
    return row


def is_tool(span: Span) -> bool:
    kinds = b"".join(span.attributes.get(name, b"") for name in NAMES["operation"])
    return b'"execute_tool"' in kinds or b'"TOOL"' in kinds


def known_attributes(attributes: dict[str, Raw]) -> Attributes:
    try:
        values = {
            field: value
            for name, field in FIELD_OF.items()
            if name in attributes
            for kind, value in decode_value(attributes[name]).items()
            if kind.lower().endswith("value")
            and isinstance(value, str | int | float)
            and value != ""
        }
        return msgspec.convert(values, Attributes, strict=False)
    except msgspec.ValidationError as error:
        raise Unreadable(f"in a span, {describe(error)}") from error


def counted(found: Attributes, scope: str) -> Request:
    read, write, output = found.cache_read_tokens, found.cache_write_tokens, found.output_tokens
    if found.uncached_tokens is not None and (read is not None or "claude_code" in scope):
        return exclusive(found.uncached_tokens, read, write, output)
    if found.input_tokens is None:
        raise Skipped(NO_COUNTS)
    if any(name in scope for name in EXCLUSIVE_SCOPES):
        # botocore reads the cache counts of Converse alone, and leaves out those that are zero.
        if "botocore" in scope and (read or write or "Converse" in (found.method or "")):
            read, write = read or 0, write or 0
        return exclusive(found.input_tokens, read, write, output)
    if found.input_tokens >= (read or 0) + (write or 0):
        return inclusive(found.input_tokens, read, write, output)
    row = exclusive(found.input_tokens, read, write, output)
    flag(row, "a span's cache counts exceed its input count: read as lying outside it")
    return row


def span_name(span: Span) -> str:
    """Name a call that has no response id, the same in every export that holds it."""
    if span.span_id:
        return f"{span.trace_id}-{span.span_id}"
    content = msgspec.json.encode((span.start, span.end, span.attributes))
    return "otel-" + xxh3_128_hexdigest(content)[:24]


def label(value: str | int | None) -> str | None:
    return None if value is None else safe_label(str(value))
