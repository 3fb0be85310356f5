"""The passes inside a Claude message. Some are billed on top of the message's own counts."""

from typing import Any

import msgspec
import polars as pl

from ..containers.syntax import NOT_JSON
from ..formats.flat_formats import CALLS
from ..formats.usage_names import AMOUNTS, ROLES
from ..paths import encode
from .layout import Decoder
from .usage import read_usage
from .values import Values
from .wanted import Wanted

EXTRA = {"compaction": "compaction", "advisor_message": "advisor"}
INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# What belongs to the message, and not to a pass that is billed apart.
NOT_SHARED = (
    *(*ROLES, *AMOUNTS, "unknown_tokens", "iterations", "logged_usd", "stop_reason", "flag"),
    *("miss_reason", "missed_tokens", "doubtful_tokens", "prefix_id", "prefix_tokens", "body"),
    *("body_parts", "block_hashes", "items", "is_after_compaction", "preceded_by", "ttft_ms"),
)


def with_iterations(calls: pl.DataFrame) -> pl.DataFrame:
    """Add a row for each pass that is billed apart, and note the size of a message's last pass."""
    texts = calls["iterations"]
    rows = (texts.str.count_matches('"type"', literal=True) > 1) | texts.str.contains_any([*EXTRA])
    calls = calls.with_columns(context_tokens=pl.lit(None, pl.Int64), is_extra=False)
    sizes, extras = {}, []
    for row in rows.arg_true():
        try:
            passes = msgspec.json.decode(texts[row], type=list[dict[str, Any]])
        except NOT_JSON:
            continue
        kinds = [kind_of(passes, index) for index in range(len(passes))]
        own = [each for each, kind in zip(passes, kinds, strict=True) if kind is None]
        if len(own) > 1 and own[-1].get("type") == "message":
            sizes[row] = sum(n for name in INPUTS if type(n := own[-1].get(name)) is int)
        for number, (each, kind) in enumerate(zip(passes, kinds, strict=True), 1):
            if kind and each.get("input_tokens") is not None:
                model = each["model"] if isinstance(each.get("model"), str) else None
                extras.append((row, kind, f":{kind}-{number}", model, encode({"usage": each})))
    if sizes:
        calls = calls.with_columns(
            calls["context_tokens"].scatter(list(sizes), list(sizes.values()))
        )
    return pl.concat([calls, extra_calls(calls, extras)]) if extras else calls


def kind_of(passes: list[dict[str, Any]], index: int) -> str | None:
    """Name a pass that is billed apart. So is an attempt that a fallback replaced in mid-output."""
    kind = passes[index].get("type")
    is_replaced = any(later.get("type") == "fallback_message" for later in passes[index + 1 :])
    if kind in ("message", "fallback_message") and is_replaced:
        return "attempt" if passes[index].get("output_tokens") else None
    return EXTRA.get(str(kind))


def extra_calls(calls: pl.DataFrame, extras: list[tuple[Any, ...]]) -> pl.DataFrame:
    rows, kinds, suffixes, models, usages = zip(*extras, strict=True)
    decoder = Decoder(Wanted([CALLS]))
    decoder.add(usages)
    usage = read_usage(Values(decoder.columns(), len(rows)), CALLS)
    kind, model = pl.Series(kinds), pl.Series(models, dtype=pl.String)
    blanks = {name: pl.lit(None, calls.schema[name]) for name in (*NOT_SHARED, "context_tokens")}
    counts = {name: usage[name] for name in usage if name in ROLES or name == "fault"}
    return calls[list(rows)].with_columns(
        **(blanks | counts),
        request_id=pl.col("request_id") + pl.Series(suffixes),
        agent_id=pl.concat_str("agent_id", kind, separator=":", ignore_nulls=True),
        model=pl.coalesce(model, "model"),
        # Fast mode is a setting of the main model.
        speed=pl.when(model.is_null() | (pl.coalesce("model", "asked_model") == model)).then(
            "speed"
        ),
        is_extra=True,
    )
