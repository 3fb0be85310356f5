"""Langfuse observations. The keys of `usageDetails` are open-ended, and add up to its `total`."""

import polars as pl

from .flat import FAILED, NOT_GENERATION, Format, first_that_holds, fits

TYPES = "GENERATION|SPAN|EVENT|AGENT|TOOL|CHAIN|RETRIEVER|EVALUATOR|EMBEDDING|GUARDRAIL"
TTLS = ("5m", "1h", "30m", "12h")
# Folded keys. Each belongs to the first count whose pattern it fits.
PARTS = {
    "total_tokens": "^total(tokens)?$",
    "input_tokens": "^(input|prompt)(tokens)?$",
    "output_tokens": "^(output|completion)(tokens)?$",
    **{f"write_{ttl}_tokens": f"(cache|ephemeral).*{ttl}" for ttl in TTLS},
    "write_outside": "cache(creation|write)",
    # Gemini's reads stand twice: whole, and by modality.
    "read_again_tokens": "^cachedmodality",
    "read_outside": "cacheread|cached",
    "audio_input_tokens": "^input.*audio",
    "image_input_tokens": "^input.*image",
    "audio_output_tokens": "^output.*audio",
    "image_output_tokens": "^output.*image",
    "flex_tokens": "^inputflex",
    "priority_tokens": "^inputpriority",
    "more_input_tokens": "^input|^tooluseprompt",
    "more_output_tokens": "^output|reasoning|thought",
}


def adjust(calls: pl.LazyFrame) -> pl.LazyFrame:
    col, add = pl.col, pl.sum_horizontal
    total, written = col("total_tokens"), col("write_outside")
    by_ttl = [f"write_{ttl}_tokens" for ttl in TTLS]
    read = pl.max_horizontal("read_outside", "read_again_tokens")
    media = ("audio_{}_tokens", "image_{}_tokens", "more_{}_tokens")
    inputs = ["input_tokens", "flex_tokens", "priority_tokens", *(m.format("input") for m in media)]
    outputs = ["output_tokens", *(medium.format("output") for medium in media)]
    # Some senders leave the parts inside `input` and `output`, and the total then shows it.
    are_parts_inside = (add("input_tokens", "output_tokens") == total).fill_null(False) & (
        ~fits("name", "^litellm") & (add(*inputs[1:], *outputs[1:]) > 0)
    )
    # Beside a split by TTL, the write count is the remainder, unless it only restates the split.
    all_parts = add(*inputs, *outputs, read, written, *by_ttl)
    is_restated = pl.coalesce(all_parts - written == total, written == add(by_ttl), False)
    write = pl.when(is_restated | are_parts_inside).then(pl.max_horizontal(written, add(by_ttl)))
    write = pl.when(pl.coalesce(written, *by_ttl).is_not_null()).then(
        write.otherwise(add(written, *by_ttl))
    )
    # LiteLLM's callback takes the reads out of the input count, and leaves the writes in.
    left_in = pl.when(fits("name", "^litellm") & (write <= col("input_tokens"))).then(write)
    has_input = pl.coalesce(inputs).is_not_null()
    skips = {
        NOT_GENERATION: col("type") != "GENERATION",
        FAILED: ~has_input & (col("level") == "ERROR"),
    }
    return calls.with_columns(
        input_tokens=pl.when(are_parts_inside)
        .then("input_tokens")
        .when(has_input)
        .then(add(inputs) - left_in.fill_null(0)),
        output_tokens=pl.when(are_parts_inside).then("output_tokens").otherwise(add(outputs)),
        total_tokens=pl.when(left_in.is_null()).then(total),
        holds_cache=are_parts_inside,
        read_outside=read,
        write_outside=write,
        tier=first_that_holds(
            {tier: col(f"{tier}_tokens").is_not_null() for tier in ("flex", "priority")}
        ),
        skip=first_that_holds(skips),
    )


LANGFUSE = Format(
    "langfuse",
    "trace",
    known_by={("type",): f"^({TYPES})$", ("startTime",): ""},
    usage=("usageDetails",),
    parts=PARTS,
    fields={
        **{name: (name,) for name in ("type", "name", "level", "session_id", "tags")},
        "request_id": ("id",),
        "started_at": ("startTime",),
        "ended_at": ("endTime",),
        "ttft_seconds": ("timeToFirstToken",),
        "model": ("model", "providedModelName"),
        "logged_usd": ("totalCost",),
        "workload": ("traceName",),
        "user": ("userId",),
    },
    adjust=adjust,
    no_counts="the generation has no input count in usageDetails",
)
