"""Providers' responses as applications log them: bare, flat, in a wrapper or in a batch."""

import msgspec
import polars as pl

from ..paths import Members
from .event_streams import EVENTS
from .flat import NOT_GENERATION, Format, first_reason, first_value, fits, under

SUMS = "sums of many calls, not calls. Give the per-request logs"
# Where a wrapper, a batch or LangChain keeps the response.
NESTED = (
    *("response.body", "response.response", "response.kwargs", "response.stream", "response"),
    *("result.message", "result", "body", "stream", "modelOutput"),
)
# A request may stand beside its response, in the record itself.
PROMPTS = ("messages", "contents", "input")
UUID_LENGTH = 36
# Providers' ids are longer.
MIN_RANDOM_LENGTH = 20
# Any other `tier` is the application's own, such as a customer's plan.
BILLED_TIERS = "(?i)^(standard|default|batch|flex|priority|fast|ultrafast)$"


def response_fields(*places: str) -> dict[str, tuple[str, ...]]:
    """Return where a response has the fields that mean the same inside any wrapper."""
    metrics = "amazon-bedrock-invocationMetrics"
    names = {
        "served_tier": ("service_tier", "serviceTier.type", "metadata.serviceTier.type"),
        "stop_reason": ("stop_reason",),
        "routed_model": under(("", "metadata"), "trace.promptRouter.invokedModelId"),
        "latency_ms": (
            *under(("", "metadata"), "metrics.latencyMs"),
            f"{metrics}.invocationLatency",
        ),
        "ttft_ms": (f"{metrics}.firstByteLatency",),
        "miss_reason": ("diagnostics.cache_miss_reason.type", "prompt_cache_diagnostics.reason"),
        "missed_tokens": (
            "diagnostics.cache_miss_reason.cache_missed_input_tokens",
            "prompt_cache_diagnostics.cache_missed_tokens",
        ),
    }
    return {name: under(places, *paths) for name, paths in names.items()}


def declare(nested: tuple[str, ...] = NESTED, usage: tuple[str, ...] = ()) -> Format:
    anywhere = (*nested, "")
    fields = response_fields(*anywhere)
    labels = ("agent_id", "account", "deployment", "region", "team", "url", "tags", "logged_usd")
    fields |= {name: (name,) for name in (*labels, "prefix_tokens", "block_hashes", "block_size")}
    fields |= {
        "nested_id": under(nested, "responseId", "response_metadata.id", "id"),
        "own_id": ("responseId", "response_metadata.id", "id"),
        "aws_id": under(anywhere, "ResponseMetadata.RequestId"),
        "request_id": ("request_id",),
        "model": (
            *under(anywhere, "modelVersion", "response_metadata.model_name"),
            *under(anywhere, "response_metadata.model"),
            *under(nested, "model"),
        ),
        "asked_model": ("model_id", "model", "model_name"),
        "provider": ("provider",),
        "upstream": under(nested, "provider"),
        "object": under(anywhere, "object"),
        "type": under(("response", "body", ""), "type"),
        "started_at": (
            "timestamp",
            "started_at",
            "start_time",
            "ts",
            "time",
            "@timestamp",
            "datetime",
        ),
        "date": ("date", "day", "usage_date", "month", "period", "bucket_start", "starting_at"),
        "created_at": under(anywhere, "created", "created_at", "createTime"),
        "ended_at": (*under(anywhere, "completed_at"), "ended_at", "end_time"),
        "shipped_at": (*under(anywhere, "ResponseMetadata.HTTPHeaders.date"), "container_time"),
        "latency_ms": ("latency_ms", "duration_ms", "elapsed_ms", *fields["latency_ms"]),
        "latency_seconds": tuple(
            f"{name}_{unit}" for name in ("latency", "duration") for unit in ("s", "sec", "seconds")
        ),
        "latency": ("latency", "duration", "elapsed"),
        "ttft_ms": ("ttft_ms", *fields["ttft_ms"]),
        "ttft_seconds": ("ttft_s", "ttft_seconds"),
        "ttft": ("ttft",),
        "workload": tuple(
            f"{place}{name}"
            for place in ("", "container_")
            for name in ("workload", "app", "service")
        ),
        "session_id": (
            *("session_id", "container_session_id"),
            *under(anywhere, "conversation.id", "conversation"),
        ),
        "prefix_id": ("prefix_id", *under(anywhere, "prompt_cache_key")),
        "user": under(("", *nested), "user"),
        "tier": ("tier",),
        "cache_ttl": under(anywhere, "prompt_cache_options.ttl"),
        "batch_id": ("custom_id", "recordId", "processed_time"),
        "gemini_batch_id": ("key",),
        "items": under(anywhere, "output"),
        "candidates": under(anywhere, "candidates"),
        "body": ("request", "request_body", "modelInput"),
        "body_parts": PROMPTS,
        "summed_calls": tuple(
            spelling.format(name)
            for name in ("request", "call", "invocation", "api_request", "model_request")
            for spelling in ("{}s", "{}_count", "num_{}s", "n_{}s", "total_{}s", "number_of_{}s")
        ),
    }
    places = under(anywhere, "usage", "usageMetadata", "metadata.usage", "token_usage")
    places += under(anywhere, "response_metadata.usage", "response_metadata.token_usage")
    return Format(
        "home_made",
        "application",
        known_by={},
        usage=(*usage, *places, ""),
        fields=fields,
        adjust=adjust,
        streams=[path for path in nested if path.endswith(("response", "body", "stream"))]
        or nested,
        find_body=request_beside,
    )


def request_beside(record: Members) -> bytes | None:
    prompts = {key: value for key, value in record.items() if key != "response"}
    return msgspec.json.encode(prompts) if first_value(record, PROMPTS) else None


def adjust(calls: pl.DataFrame) -> pl.DataFrame:
    col = pl.col
    is_nested = col("usage_place").str.contains(r"^(response|result|body|modelOutput)\.")
    own_id, wrapper_id = col("own_id"), col("request_id")
    # A wrapper's id may span several calls, and a short one is a row's number in some table.
    response_id = pl.coalesce(
        "aws_id",
        "nested_id",
        pl.when(~is_nested & (own_id.str.len_bytes() >= MIN_RANDOM_LENGTH)).then(own_id),
    )
    calls = calls.with_columns(response_id=response_id, api=api())
    # Bedrock's own log knows a message by AWS's id.
    is_aws_id = fits("response_id", "^msg_bdrk_") & (wrapper_id.str.len_bytes() == UUID_LENGTH)
    request_id = pl.coalesce(
        pl.when(is_aws_id).then(wrapper_id),
        "response_id",
        wrapper_id,
        pl.when(~own_id.str.contains(r"^\d+$")).then(own_id),
    )
    is_routed = (
        fits("response_id", "^gen-") | fits("own_id", "^gen-") | fits("url", r"openrouter\.ai")
    )
    is_routed |= col("upstream_usd").is_not_null() | fits("provider", "(?i)^openrouter$")
    upstream = pl.coalesce("upstream", "provider").str.to_lowercase()
    is_batch = col("batch_id").is_not_null() | (
        col("gemini_batch_id").is_not_null() & (col("api") == "gemini")
    )
    providers = {"claude": "anthropic", "converse": "bedrock", "gemini": "google"}
    providers |= {"openai_chat": "openai", "openai_responses": "openai"}
    has_no_clock = pl.coalesce("started_at", "created_at", "shipped_at").is_null()
    sums = pl.coalesce("summed_calls", "summed_passes")
    skips = {
        NOT_GENERATION: col("object") == "list",
        "Claude Code result, which sums calls that its transcript has": (col("type") == "result")
        & col("session_id").is_not_null()
        & col("asked_model").is_null(),
        f"`codex exec --json` total: {SUMS}": col("type") == "turn.completed",
        SUMS: (sums != 1) | (col("date").is_not_null() & has_no_clock & request_id.is_null()),
    }
    return calls.with_columns(
        request_id=request_id,
        format="api",
        provider=pl.when(is_routed)
        .then(pl.lit("openrouter"))
        .otherwise(
            pl.coalesce("provider", pl.when(col("aws_id").is_not_null()).then(pl.lit("aws")))
        ),
        default_provider=col("api").replace_strict(providers, default=None, return_dtype=pl.String),
        gateway=pl.when(is_routed).then(pl.lit("openrouter")),
        upstream=pl.when(is_routed & (upstream != "openrouter")).then(upstream),
        model=pl.coalesce("routed_model", "model"),
        tier=pl.when(is_batch & is_nested)
        .then(pl.lit("batch"))
        .otherwise(pl.coalesce("served_tier", pl.when(fits("tier", BILLED_TIERS)).then("tier"))),
        marker_ttl_seconds=col("cache_ttl").replace_strict(
            {"30m": 1800, "12h": 43_200}, default=None, return_dtype=pl.Int64
        ),
        # The AI SDK kept each provider's convention until it had details.
        holds_cache=pl.when(
            col("is_camel") & fits("asked_model", "claude") & ~col("has_details")
        ).then(False),
        skip=first_reason(skips),
        # Such a usage may be a run's total, with the responses that it sums deeper in the record.
        is_bare=~is_nested & col("object").is_null() & col("type").ne_missing("message"),
        # A stream that is logged one event a line has to be put together first.
        is_call=~col("type").is_in(EVENTS).fill_null(False),
    )


def api() -> pl.Expr:
    """Name the API by the names in its usage."""

    def has(*names: str) -> pl.Expr:
        return pl.coalesce(*names).is_not_null()

    is_camel = pl.col("is_camel")
    return first_reason(
        {
            "gemini": has("gemini_tokens"),
            "home_made": has("uncached_tokens", "cache_read_tokens", "cache_write_tokens")
            | (is_camel & has("read_inside")),
            "openai_chat": has("prompt_tokens"),
            "converse": is_camel,
            "openai_responses": has("read_inside") | has("object"),
            "claude": has("input_tokens"),
        }
    )
