"""Synthetic sums in the shapes of providers' usage and cost reports.

Each function takes {(day, model): {kind: (tokens, dollars)}}. The kinds are uncached, read,
write_5m, write_1h and output, and at OpenAI write_30m.
"""

import csv
import datetime
import io
import re

ANTHROPIC_TYPES = {
    "uncached": "uncached_input_tokens",
    "read": "cache_read_input_tokens",
    "write_5m": "cache_creation.ephemeral_5m_input_tokens",
    "write_1h": "cache_creation.ephemeral_1h_input_tokens",
    "output": "output_tokens",
}
CONSOLE_TYPES = {
    "uncached": "input_no_cache",
    "write_5m": "input_cache_write_5m",
    "write_1h": "input_cache_write_1h",
    "read": "input_cache_read",
    "output": "output",
}
OPENAI_TYPES = {
    "uncached": "input",
    "read": "input_cached",
    "write_30m": "input_cache_write_30m",
    "output": "output",
}
# AWS's three spellings of a usage type, and the tokens in one unit of each.
AWS_TYPES = {
    "guide": (
        "USE1-{model}-{}-cross-region-global",
        1e3,
        {
            "uncached": "input-tokens",
            "read": "cache-read-input-token-count",
            "write_5m": "cache-write-input-token-count",
            "write_1h": "cache-write-1h-input-token-count",
            "output": "output-tokens",
        },
    ),
    "older": (
        "USE1-MP:USE1_{}_Global-Units",
        1e6,
        {
            "uncached": "InputTokenCount",
            "read": "CacheReadInputTokenCount",
            "write_5m": "CacheWriteInputTokenCount",
            "write_1h": "CacheWrite1hInputTokenCount",
            "output": "OutputTokenCount",
        },
    ),
    "newer": (
        "USE1-MP:USE1_{}_global_standard-Units",
        1e6,
        {
            "uncached": "input_tokens",
            "read": "cache_read_tokens",
            "write_5m": "cache_write_tokens",
            "write_1h": "cache_write_tokens_1h",
            "output": "output_tokens",
        },
    ),
}


def midnight(day, later=0):
    start = datetime.datetime.fromisoformat(f"{day}T00:00Z")
    return start + datetime.timedelta(days=later)


def stamp(day, later=0):
    return f"{midnight(day, later):%FT%TZ}"


def tokens(kinds, kind):
    return kinds.get(kind, (0, 0))[0]


def display_name(model):
    family, version = re.fullmatch(r"claude-([a-z]+)-(\d(?:-\d)?)(?:-\d{8})?", model).groups()
    return f"Claude {family.title()} {version.replace('-', '.')}"


def _page(sums, bounds, results):
    days = sorted({day for day, _ in sums})
    buckets = {day: bounds(day) | {"results": []} for day in days}
    for (day, model), kinds in sorted(sums.items()):
        buckets[day]["results"] += results(model, kinds)
    return {"data": list(buckets.values()), "has_more": False, "next_page": None}


def _anthropic_bounds(day):
    return {"starting_at": stamp(day), "ending_at": stamp(day, 1)}


def _openai_bounds(day):
    start = int(midnight(day).timestamp())
    return {"object": "bucket", "start_time": start, "end_time": start + 86400}


def anthropic_usage(sums, **dimensions):
    def results(model, kinds):
        result = {
            "model": model,
            "workspace_id": None,
            "service_tier": "standard",
            "uncached_input_tokens": tokens(kinds, "uncached"),
            "cache_read_input_tokens": tokens(kinds, "read"),
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens(kinds, "write_5m"),
                "ephemeral_1h_input_tokens": tokens(kinds, "write_1h"),
            },
            "output_tokens": tokens(kinds, "output"),
            "server_tool_use": {"web_search_requests": 0},
        }
        return [result | dimensions]

    return _page(sums, _anthropic_bounds, results)


def anthropic_cost(sums, **dimensions):
    def results(model, kinds):
        return [
            {
                "amount": f"{usd * 100:.6f}",
                "currency": "USD",
                "workspace_id": None,
                "model": model,
                "service_tier": "standard",
                "cost_type": "tokens",
                "token_type": ANTHROPIC_TYPES[kind],
            }
            | dimensions
            for kind, (_, usd) in kinds.items()
            if usd
        ]

    return _page(sums, _anthropic_bounds, results)


def openai_usage(sums):
    def results(model, kinds):
        result = {
            "object": "organization.usage.completions.result",
            "model": model,
            "num_model_requests": 1,
            "input_tokens": sum(tokens(kinds, kind) for kind in kinds if kind != "output"),
            "input_cached_tokens": tokens(kinds, "read"),
            "input_cache_write_tokens": tokens(kinds, "write_30m"),
            "output_tokens": tokens(kinds, "output"),
        }
        return [result]

    return {"object": "page"} | _page(sums, _openai_bounds, results)


def openai_cost(sums):
    def results(model, kinds):
        return [
            {
                "object": "organization.costs.result",
                "amount": {"value": usd, "currency": "usd"},
                "line_item": f"{model}, {OPENAI_TYPES[kind]}_tokens",
                "model": model,
                "token_type": OPENAI_TYPES[kind],
                "quantity": count / 1000,
                "quantity_unit": "1000_tokens",
            }
            for kind, (count, usd) in kinds.items()
        ]

    return {"object": "page"} | _page(sums, _openai_bounds, results)


def console_usage(sums, workspace="Default"):
    return [
        {"usage_date_utc": day, "model_version": model, "workspace": workspace}
        | {"usage_type": "standard", "context_window": "≤ 200k"}
        | {
            f"usage_{name}".replace("input", "input_tokens").replace("output", "output_tokens"): (
                tokens(kinds, kind)
            )
            for kind, name in CONSOLE_TYPES.items()
        }
        for (day, model), kinds in sorted(sums.items())
    ]


def console_cost(sums, workspace="Default", list_factor=1.0):
    return [
        {"usage_date_utc": day, "model": display_name(model), "workspace": workspace}
        | {"usage_type": "message", "token_type": CONSOLE_TYPES[kind], "cost_type": "token"}
        | {"cost_usd": f"{usd:.2f}", "list_price_usd": f"{usd * list_factor:.2f}", "speed": "--"}
        for (day, model), kinds in sorted(sums.items())
        for kind, (_, usd) in kinds.items()
    ]


def cur(sums, spelling="newer", account="111122223333"):
    pattern, unit, names = AWS_TYPES[spelling]
    rows = []
    for (day, model), kinds in sorted(sums.items()):
        _, family, version = display_name(model).split()
        product = f"{display_name(model)} (Amazon Bedrock Edition)"
        for kind, (count, usd) in kinds.items():
            usage_type = pattern.format(names[kind], model=f"Claude{version}{family}")
            row = {
                "line_item_usage_account_id": account,
                "line_item_line_item_type": "Usage",
                "line_item_usage_start_date": stamp(day),
                "line_item_usage_end_date": stamp(day, 1),
                "line_item_usage_type": usage_type,
                "line_item_usage_amount": count / unit,
                "line_item_unblended_cost": usd,
                "pricing_unit": "1K tokens" if spelling == "guide" else "Units",
                "product": {"product_name": "Amazon Bedrock" if spelling == "guide" else product},
            }
            rows.append(row)
    return rows


def focus(sums, spelling="newer", usage_type_column="x_UsageType"):
    return [
        {
            "SubAccountId": row["line_item_usage_account_id"],
            "ChargeCategory": "Usage",
            "ChargePeriodStart": row["line_item_usage_start_date"],
            "ChargePeriodEnd": row["line_item_usage_end_date"],
            usage_type_column: row["line_item_usage_type"],
            "ConsumedQuantity": row["line_item_usage_amount"],
            "ConsumedUnit": row["pricing_unit"],
            "BilledCost": row["line_item_unblended_cost"],
            "BillingCurrency": "USD",
            "ServiceName": row["product"]["product_name"],
        }
        for row in cur(sums, spelling)
    ]


def as_csv(rows):
    def cell(value):
        return str(value).replace("'", '"') if isinstance(value, dict) else value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()
