"""Anthropic's admin replies and Console exports."""

from collections.abc import Iterator

from msgspec.structs import replace

from .line import (
    ONE_DAY,
    BillLine,
    Row,
    account_of,
    count,
    dollars,
    kind_of,
    midnight,
    model_of,
    moment,
    number,
    word,
)

API_COUNTS = {
    "uncached_input_tokens": "uncached",
    "cache_read_input_tokens": "read",
    "ephemeral_5m_input_tokens": "write_5m",
    "ephemeral_1h_input_tokens": "write_1h",
    "output_tokens": "output",
    "web_search_requests": "search",
}
CONSOLE_COUNTS = {
    "usage_input_tokens_no_cache": "uncached",
    "usage_input_tokens_cache_read": "read",
    "usage_input_tokens_cache_write_5m": "write_5m",
    "usage_input_tokens_cache_write_1h": "write_1h",
    "usage_output_tokens": "output",
    "web_search_count": "search",
}


def result_lines(period: BillLine, result: Row) -> Iterator[BillLine]:
    """Read one result of an admin reply."""
    line = _described(period, result, "model", "workspace_id", "service_tier")
    if "amount" in result:
        cents = dollars(result, "amount", result.get("currency"))
        yield replace(line, report="cost", kind=_cost_kind(result), usd=cents / 100)
    else:
        nested = (result.get("cache_creation") or {}) | (result.get("server_tool_use") or {})
        yield from _counts(line, {**result, **nested}, API_COUNTS)


def console_lines(row: Row) -> Iterator[BillLine]:
    """Read one row of a Console export, which covers whole days even where it shows hours."""
    day = midnight(moment(row, "usage_date_utc"))
    period = BillLine("anthropic_console", "anthropic", None, day, day + ONE_DAY)
    model = "model_version" if "model_version" in row else "model"
    line = _described(period, row, model, "workspace", "usage_type")
    if "cost_usd" in row:
        usd, list_usd = dollars(row, "cost_usd"), number(row, "list_price_usd")
        yield replace(line, report="cost", kind=_cost_kind(row), usd=usd, list_usd=list_usd)
    else:
        yield from _counts(line, row, CONSOLE_COUNTS)


def _described(period: BillLine, row: Row, model: str, account: str, tier: str) -> BillLine:
    named = word(row.get(tier)) or ""
    tiers = (name for name in ("batch", "priority", "flex") if name in named)
    return replace(
        period,
        model=model_of(row.get(model)),
        account=account_of(row.get(account)),
        tier="fast" if word(row.get("speed")) == "fast" else next(tiers, None),
        geo=word(row.get("inference_geo")),
        is_long=str(row.get("context_window")).startswith(("200k", ">")),
    )


def _counts(line: BillLine, row: Row, kinds: dict[str, str]) -> Iterator[BillLine]:
    if (uncached := next(iter(kinds))) not in row:
        raise ValueError(f"the report has neither {uncached} nor a cost")
    for name, kind in kinds.items():
        yield replace(line, report="usage", kind=kind, tokens=count(row, name))


def _cost_kind(row: Row) -> str:
    cost_type = word(row.get("cost_type"))
    if cost_type == "web_search":
        return "search"
    is_tokens = cost_type in (None, "token", "tokens")
    return kind_of(row.get("token_type")) or ("total" if is_tokens else "other")
