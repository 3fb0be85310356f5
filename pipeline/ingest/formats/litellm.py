"""LiteLLM's logging payloads and spend-log rows. The input count holds the cache, Claude's too."""

import polars as pl

from ..paths import Members, encode, members
from .flat import (
    FAILED,
    NOT_GENERATION,
    Format,
    first_that_holds,
    first_value,
    fits,
    has,
    under,
)

OWN = "metadata.spend_logs_metadata"
OTHER_CALLS = (
    r"(?i)embed|image|moderation|transcri|speech|rerank|ocr|search|video|mcp|tool|file|vector"
    r"|guardrail|batch|fine_tun|count_tokens|(get|list|delete|cancel)_"
)
CUT = "metadata is cut short or damaged, as by a spreadsheet: its cache counts are lost"


def adjust(calls: pl.LazyFrame) -> pl.LazyFrame:
    col = pl.col

    def above_zero(own: str, in_usage: str) -> pl.Expr:
        return pl.coalesce(pl.when(col(own) > 0).then(own), in_usage, own)

    def other_than(name: str, *others: str) -> pl.Expr:
        return pl.when(*(col(name).ne_missing(col(other)) for other in others)).then(name)

    calls = calls.with_columns(
        prompt_tokens=above_zero("own_prompt_tokens", "prompt_tokens"),
        output_tokens=above_zero("own_output_tokens", "output_tokens"),
        total_tokens=above_zero("own_total_tokens", "total_tokens"),
    )
    has_no_output = col("output_tokens").fill_null(0) == 0
    skips = {
        "answered from the gateway's response cache": col("is_cached")
        | fits("request_id", "_cache_hit"),
        NOT_GENERATION: fits("call_type", OTHER_CALLS),
        # The prompt count of a failure is the gateway's estimate: nothing was billed.
        FAILED: (col("status") == "failure") & has_no_output,
        "gateway call without tokens": (col("prompt_tokens") == 0) & has_no_output,
    }
    # On Azure, or behind an ARN, the model asked for is a deployment's name. The proxy puts its
    # alias in the response, but notes the model whose prices it used.
    is_opaque = fits("provider", "^azure") | fits("asked_model", "^azure|arn:aws")
    is_opaque |= col("asked_model").is_null() | (col("asked_model") == col("group"))
    model = pl.coalesce(
        other_than("priced_model", "asked_model", "group"), other_than("model", "group")
    )
    unread = pl.when(~has("read_inside", "read_outside")).then("metadata").str
    is_cut = unread.contains(r"\{.") & unread.json_path_match("$").is_null()
    return calls.with_columns(
        skip=first_that_holds(skips),
        model=pl.when(is_opaque).then(model),
        gateway=pl.lit("litellm"),
        omits_zeros=pl.lit(False),
        # Where nothing was streamed, the first token is stamped with the end.
        first_token_at=other_than("first_token_at", "ended_at"),
        flag=pl.when(is_cut).then(pl.lit(CUT)),
        doubtful_tokens=pl.when(is_cut).then("prompt_tokens"),
    )


def request_from_parts(record: Members) -> bytes | None:
    """Join the messages to the tools and settings. A pass-through has it all in one message."""
    messages = first_value(record, ["messages"])
    if messages is None:
        return None
    call_type, settings = (
        bytes(record.get("call_type", b"")),
        members(record.get("model_parameters")),
    )
    if b"pass_through" in call_type:
        return bytes(first_value(members(messages), ["0.content"]) or b"")
    # On /v1/messages a system prompt that is a list is not logged, so none proves nothing.
    if b"anthropic_messages" in call_type and "system" not in settings:
        role = first_value(members(messages), ["0.role"])
        if bytes(role or b"") != b'"system"':
            return None
    return encode(settings | {"messages": messages})


LITELLM = Format(
    "litellm",
    "gateway",
    known_by={("startTime",): "", ("call_type", "spend"): ""},
    usage=("metadata.usage_object", "response.usage", "metadata.additional_usage_values"),
    fields={
        "request_id": ("id", "request_id"),
        "call_type": ("call_type",),
        "status": ("status",),
        "is_cached": ("cache_hit",),
        "own_prompt_tokens": ("prompt_tokens",),
        "own_output_tokens": ("completion_tokens",),
        "own_total_tokens": ("total_tokens",),
        "started_at": ("startTime",),
        "ended_at": ("endTime",),
        "first_token_at": ("completionStartTime",),
        "latency_ms": ("request_duration_ms",),
        "asked_model": ("model",),
        "priced_model": under(("", "metadata"), "model_map_information.model_map_key"),
        "model": ("response.model",),
        "group": ("model_group",),
        "provider": ("custom_llm_provider",),
        "url": ("api_base",),
        "deployment": ("model_id",),
        "tier": ("response.service_tier", *under(("", "metadata"), "cost_breakdown.service_tier")),
        "geo": under(("", "metadata"), "cost_breakdown.data_residency"),
        "logged_usd": ("response_cost", "spend"),
        "workload": (f"{OWN}.workload", "metadata.user_api_key_alias", "model_group"),
        "user": ("end_user", "user", "metadata.user_api_key_user_id"),
        "team": (
            *under(["metadata"], "user_api_key_team_alias", "user_api_key_team_id"),
            "team_id",
        ),
        # Not `trace_id`: unless the caller gave one, LiteLLM makes one up for each request.
        "session_id": (f"{OWN}.session_id", "session_id"),
        "prefix_id": (f"{OWN}.prefix_id",),
        "tags": ("request_tags",),
        "metadata": ("metadata",),
        "block_hashes": (f"{OWN}.prefix_block_hashes.hash_ids",),
        "block_size": (f"{OWN}.prefix_block_hashes.block_size",),
        "body": ("proxy_server_request",),
        "body_parts": ("messages",),
    },
    adjust=adjust,
    no_counts="the LiteLLM record has no prompt_tokens",
    find_body=request_from_parts,
)
