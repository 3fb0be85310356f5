"""Bedrock's Converse and ConverseStream. The input count leaves out the cache."""

from ...schema import Request
from ..counts import exclusive, first_known, flag, inclusive, split_writes
from ..models import tier_name
from .payloads import Response, Trace, Usage


def converse_counts(usage: Usage, input_tokens: int, model: str | None) -> Request:
    read, write = usage.converse_read, usage.converse_write
    row = bedrock_counts(
        input_tokens,
        usage.nova_read if read is None else read,
        first_known(usage.nova_write, usage.camel_write) if write is None else write,
        usage.converse_output,
        usage.converse_total,
        model,
    )
    if usage.cache_details:
        by_ttl = {detail.ttl: detail.input_tokens for detail in usage.cache_details}
        split_writes(
            row,
            ttl_5m=by_ttl.get("5m"),
            ttl_1h=by_ttl.get("1h"),
            ttl_30m=by_ttl.get("30m"),
            ttl_12h=by_ttl.get("12h"),
        )
    return row


def bedrock_counts(
    input_tokens: int,
    read: int | None,
    write: int | None,
    output: int | None,
    total: int | None,
    model: str | None,
) -> Request:
    cached = (read or 0) + (write or 0)
    unstated = None if total is None or output is None else total - output - input_tokens - cached
    if unstated in (0, -cached):
        # Bedrock leaves out counters that are zero, and the total proves that these are.
        read, write = read or 0, write or 0
    is_doubtful = 0 < cached <= input_tokens and "gpt" in (model or "")
    if is_doubtful and unstated != 0:
        row = inclusive(input_tokens, read, write, output)
        flag(row, "Bedrock's input count for GPT models is ambiguous: read as holding the cache")
    elif unstated and unstated > 0 and not cached:
        row = exclusive(input_tokens + unstated, None, None, output)
        flag(row, "the total shows cached tokens that are not logged: read as uncached")
    else:
        row = exclusive(input_tokens, read, write, output)
        if is_doubtful:
            flag(row, "Bedrock's input count for GPT models is ambiguous: read as the total has it")
    return row


def describe_call(row: Request, response: Response) -> None:
    """Take the tier and the times that Bedrock adds to a response."""
    if response.converse_tier and response.converse_tier.type:
        row.tier = tier_name(response.converse_tier.type)
    if response.metrics:
        row.latency_ms = response.metrics.latency_ms
    if invocation := response.invocation:
        row.latency_ms = invocation.invocation_latency
        row.ttft_ms = invocation.first_byte_latency


def routed_model(trace: Trace) -> str | None:
    """Return the model that a prompt router chose."""
    router = trace.prompt_router
    return router.invoked_model_id if router else None
