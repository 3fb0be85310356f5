"""OpenAI's admin replies."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from .line import BillLine, Row, account_of, count, dollars, kind_of, number, word

UNITS = {"tokens": 1, "1000_tokens": 1000, "1000000_tokens": 1_000_000}


def result_lines(period: BillLine, result: Row) -> Iterator[BillLine]:
    """Read one result. Those of the sibling endpoints, such as embeddings, give nothing."""
    line = replace(period, account=account_of(result.get("project_id")))
    if "amount" in result:
        yield _cost(line, result)
    elif "output_tokens" in result:
        yield from _usage(line, result)


def _usage(line: BillLine, result: Row) -> Iterator[BillLine]:
    read, write_12h = (
        count(result, f"input_{name}_tokens") for name in ("cached", "cache_write_12h")
    )
    written = count(result, "input_cache_write_tokens") or (
        count(result, "input_cache_write_30m_tokens") + write_12h
    )
    counts = {
        "uncached": count(result, "input_tokens") - read - written,
        "read": read,
        "write_30m": written - write_12h,
        "write_12h": write_12h,
        "output": count(result, "output_tokens"),
    }
    if min(counts.values()) < 0:
        raise ValueError("the report's cached and written tokens are more than its input_tokens")
    tier = "batch" if word(result.get("batch")) == "true" else _tier(result.get("service_tier"))
    line = replace(line, report="usage", model=word(result.get("model")), tier=tier)
    return (replace(line, kind=kind, tokens=tokens) for kind, tokens in counts.items())


def _cost(line: BillLine, result: Row) -> BillLine:
    # A line item reads like "gpt-4.1, cached input", after a tier such as "batch api | ".
    item = str(result.get("line_item") or "")
    tier, _, rest = item.rpartition("|")
    model, _, token_type = rest.partition(",")
    kind = kind_of(result.get("token_type") or token_type)
    if kind is None:
        kind = "search" if re.search(r"web.?search", item, re.I) else "other" if item else "total"
    unit, quantity = UNITS.get(str(result.get("quantity_unit"))), number(result, "quantity")
    amount, listed = result["amount"] or {"value": 0}, result.get("list_amount") or {}
    return replace(
        line,
        report="cost",
        kind=kind.replace("5m", "30m"),
        model=word(result.get("model") or model),
        tier=_tier(tier + token_type),
        tokens=round(quantity * unit) if unit and quantity is not None else None,
        usd=dollars(amount, "value", amount.get("currency")),
        list_usd=number(listed, "value"),
    )


def _tier(text: object) -> str | None:
    found = re.search(r"batch|flex|priority|scale", str(text).lower())
    return found[0] if found else None
