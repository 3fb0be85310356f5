"""What a record says around its counts: who served the call, when, and at what price."""

from functools import partial

import polars as pl

from ..formats.flat import first_that_holds, run
from ..labels import safe_tags
from .counting import DOUBT
from .models import describe
from .times import EARLIEST, LATEST, UNREADABLE
from .values import by_value, distinct, first_known, where

col = pl.col
CLOUDS = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex"}
DAY_MS = 86_400_000
DESCRIBED = pl.Struct(
    dict.fromkeys(("provider", "model", "geo", "model_id", "tier"), pl.String)
    | dict.fromkeys(("url_region", "url_deployment", "url_host"), pl.String)
    | dict.fromkeys(("writes_for_free", "is_gpt"), pl.Boolean)
)
CALLER = pl.Struct({"workload": pl.String, "user": pl.String})
MEDIA = ("audio_input", "audio_output", "image_input", "image_output")
MEDIA_TOKENS = [f"{name}_tokens" for name in (*MEDIA, "cached_audio", "cached_image")]


def with_models(calls: pl.DataFrame) -> pl.DataFrame:
    message_id = col("request_id").str
    cloud = first_that_holds(
        {name: message_id.starts_with(start) for start, name in CLOUDS.items()}
    )
    is_free = (col("stop_reason") == "refusal") & (col("output_tokens") == 0)
    tier = pl.when(is_free).then(pl.lit("unbilled")).when(col("speed") == "fast").then("speed")
    said = calls.select(
        "model",
        "asked_model",
        pl.coalesce("provider", cloud),
        "default_provider",
        "url",
        tier.when(col("tier") == "batch")
        .then("tier")
        .otherwise(pl.coalesce("usage_tier", "tier"))
        .alias("tier"),
        pl.coalesce("geo", "inference_geo"),
    )
    calls = calls.with_columns(by_value(said.get_columns(), describe, DESCRIBED).struct.unnest())
    host = pl.when(col("layer") == "gateway").then("url_host")
    return calls.with_columns(
        region=pl.coalesce("region", "url_region"),
        deployment=pl.coalesce("deployment", "url_deployment", host),
    )


def with_context(calls: pl.DataFrame, time_is_end: bool) -> pl.DataFrame:
    calls = run(calls, partial(with_times, time_is_end), with_charges)
    if calls["tags"].count():
        firsts, places = distinct([calls["tags"]])
        tags = calls["tags"].gather(firsts)
        # The store cleans an object as it is. A list has to be made one.
        is_object = tags.str.starts_with('{"') & tags.str.json_path_match("$").is_not_null()
        made = by_value([where(~is_object, tags)], safe_tags)
        calls = calls.with_columns(tags=first_known([where(is_object, tags), made]).gather(places))
    if calls["arn"].count():
        named = by_value([calls["arn"]], caller, CALLER).struct.unnest()
        calls = calls.with_columns(pl.coalesce(column.name, column) for column in named)
    return calls


def caller(arn: str | None) -> dict[str, str | None]:
    """Return the role or user in an IAM ARN, and who acted under it."""
    kind, *names = (arn or "").rpartition(":")[2].split("/")
    role = names[0 if kind == "assumed-role" else -1] if names else None
    return {"workload": role, "user": names[-1] if names else kind or None}


def with_times(time_is_end: bool, calls: pl.LazyFrame) -> pl.LazyFrame:
    """Find the start: as logged, else by the provider's clock, else from the end."""

    def readable(name: str) -> pl.Expr:
        return pl.when(col(name).is_between(EARLIEST, LATEST)).then(name)

    def since_start(name: str) -> pl.Expr:
        elapsed = (readable(name) - col("start")) / 1000
        return pl.when(elapsed.is_between(0, DAY_MS)).then(elapsed)

    is_end = (col("layer") == "application") & time_is_end
    logged = readable("started_at")
    calls = calls.with_columns(
        start=pl.coalesce(
            pl.when(~is_end).then(logged), pl.when(logged.is_null()).then(readable("created_at"))
        ),
        end=pl.coalesce(pl.when(is_end).then(logged), readable("ended_at"), readable("shipped_at")),
    )
    latency = pl.coalesce("latency_ms", "latency_seconds", "latency", since_start("ended_at"))
    before_end = col("end") - (latency.fill_null(0) * 1000).round().cast(pl.Int64)
    start = pl.coalesce("start", before_end)
    doubts = {
        "the time is the end and no latency is logged: read as the start": is_end
        & logged.is_not_null()
        & latency.is_null(),
        "the time is unreadable and was ignored: log or export times as ISO 8601": col("started_at")
        == UNREADABLE,
        "the time is before 2015 or over a year ahead: ignored": (
            (col("started_at") != UNREADABLE) & logged.is_null()
        )
        | ((col("created_at") > 0) & start.is_null()),
    }
    return calls.with_columns(
        *(
            pl.when(holds).then(pl.lit(0, pl.Int64)).alias(DOUBT + text)
            for text, holds in doubts.items()
        ),
        started_at=start,
        latency_ms=latency,
        ttft_ms=pl.coalesce("ttft_ms", "ttft_seconds", "ttft", since_start("first_token_at")),
    )


def with_charges(calls: pl.LazyFrame) -> pl.LazyFrame:
    """Note the logged cost, and the searches and media that have prices of their own."""
    searches = col("items").str.count_matches(r'"type"\s*:\s*"web_search_call"')
    queries = col("candidates").str.extract(
        r'(?i)"web_?search_?queries"\s*:\s*\[((?:\s*"(?:[^"\\]|\\.)*"\s*,?)*)'
    )
    queries = queries.str.count_matches(r'"(?:[^"\\]|\\.)+"')
    # Before Gemini 3, a grounded prompt was charged once, however many queries it made.
    queries = (
        pl.when(col("model").str.contains(r"^gemini-[12]\b"))
        .then(queries.clip(0, 1))
        .otherwise(queries)
    )
    own_key = pl.when(col("is_byok") == "true").then("upstream_usd").fill_null(0)
    calls = calls.with_columns(
        web_searches=pl.max_horizontal(
            "web_searches", searches.cast(pl.Int64), queries.cast(pl.Int64)
        ),
        logged_usd=pl.coalesce("logged_usd", col("usage_usd") + own_key, col("usd_ticks") / 1e10),
    )
    sparse = pl.col("web_searches", *MEDIA_TOKENS)
    return calls.with_columns(pl.when(sparse > 0).then(sparse))
