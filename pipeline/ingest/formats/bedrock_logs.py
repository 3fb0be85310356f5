"""Bedrock's model invocation logs: counts in the envelope, the rest in the logged bodies."""

import polars as pl

from .flat import FAILED, NOT_GENERATION, Format, Plan, first_that_holds, fits, under
from .responses import response_fields

BODY = "output.outputBodyJson"
NOT_TEXT = r"embed|rerank|image|canvas|reel|stability\.|guardrail"


def adjust(calls: Plan) -> Plan:
    col = pl.col
    # For OpenAI's APIs, whose input count holds the cache, only the body's convention is known.
    is_own = pl.coalesce("prompt_tokens", "read_inside").is_null()

    def envelope(own: str, in_body: str) -> pl.Expr:
        return pl.coalesce(pl.when(is_own).then(own), in_body)

    calls = calls.with_columns(
        input_tokens=envelope("own_input_tokens", "input_tokens"),
        read_outside=envelope("own_read_tokens", "read_outside"),
        write_outside=envelope("own_write_tokens", "write_outside"),
        output_tokens=pl.coalesce("own_output_tokens", "output_tokens"),
    )
    has_no_counts = pl.coalesce("input_tokens", "prompt_tokens").is_null()
    skips = {
        NOT_GENERATION: (fits("asked_model", NOT_TEXT) & ~fits("asked_model", "-profile/"))
        | fits("operation", "^(CountTokens|ApplyGuardrail|Rerank)$"),
        FAILED: (col("error").is_not_null() & (col("output_tokens").fill_null(0) == 0))
        | (has_no_counts & (fits("stop_reason", "guardrail") | col("guardrail").is_not_null())),
    }
    return calls.with_columns(
        skip=first_that_holds(skips),
        provider=pl.lit("bedrock"),
        model=pl.coalesce("routed_model", "model"),
        tier=col("served_tier"),
    )


BEDROCK_LOG = Format(
    "bedrock_log",
    "provider",
    known_by={("schemaType",): "^ModelInvocationLog$"},
    usage=under([BODY], "usage", "metadata.usage"),
    nested=(BODY,),
    fields={
        **response_fields(BODY),
        "request_id": ("requestId", f"{BODY}.id"),
        "started_at": ("timestamp",),
        "operation": ("operation",),
        "error": ("errorCode",),
        "guardrail": (f"{BODY}.amazon-bedrock-guardrailAction",),
        "own_input_tokens": ("input.inputTokenCount",),
        "own_read_tokens": ("input.cacheReadInputTokenCount",),
        "own_write_tokens": ("input.cacheWriteInputTokenCount",),
        "own_output_tokens": ("output.outputTokenCount",),
        "asked_model": ("modelId",),
        "model": (f"{BODY}.model",),
        "account": ("accountId",),
        "region": ("inferenceRegion", "region"),
        "arn": ("identity.arn",),
        "workload": under(
            ["requestMetadata"], "workload", "app", "application", "service", "project"
        ),
        "session_id": under(["requestMetadata"], "session_id", "conversation_id"),
        "prefix_id": ("requestMetadata.prefix_id",),
        "team": ("requestMetadata.team",),
        "tags": ("requestMetadata",),
        "body": ("input.inputBodyJson",),
    },
    adjust=adjust,
    no_counts="the invocation has no token counts",
)
