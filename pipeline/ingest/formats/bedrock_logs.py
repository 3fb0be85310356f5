"""Bedrock's model invocation logs: counts in the envelope, the rest in the logged bodies."""

import re
from collections.abc import Callable

import polars as pl
from msgspec import Raw

from ..paths import encode, follow, members
from .flat import FAILED, NOT_GENERATION, Format, first_that_holds, fits, has, under
from .responses import response_fields

BODY = "output.outputBodyJson"
NOT_TEXT = r"embed|rerank|image|canvas|reel|stability\.|guardrail"
# No step of the path can be `..`.
MOVED_BODY = re.compile(rb'/(data/(?:\w[\w.-]*/)*\w[\w.-]*)"$')
# The key that marks a record whose moved bodies have been looked for.
COMPLETED = "is_completed"


def adjust(calls: pl.LazyFrame) -> pl.LazyFrame:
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
        # Such a record comes back through `with_moved_bodies`.
        is_call=~has("moved_body") | has(COMPLETED),
    )


def with_moved_bodies(record: bytes, fetch: Callable[[str], bytes | None]) -> bytes | None:
    """Put in the bodies over 100 KB, from the `data` folder beside the log and from nowhere else.

    Return None for a record of another format, and for one that has had them put in.
    """
    parts = members(record) if b"ModelInvocationLog" in record else {}
    if COMPLETED in parts or follow(parts, "schemaType") != Raw(b'"ModelInvocationLog"'):
        return None
    for side in "input", "output":
        fields = members(parts.get(side))
        if found := MOVED_BODY.search(fields.get(f"{side}BodyS3Path", b"")):
            name = found[1].decode()
            if body := fetch(name) or fetch(name.removesuffix(".gz")):
                parts[side] = Raw(encode(fields | {f"{side}BodyJson": Raw(body)}))
    return encode(parts | {COMPLETED: True})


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
        "moved_body": ("input.inputBodyS3Path", "output.outputBodyS3Path"),
        COMPLETED: (COMPLETED,),
    },
    adjust=adjust,
    no_counts="the invocation has no token counts",
)
