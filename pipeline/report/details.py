"""The frames behind the page's tables and each workload's own view, beyond the summary."""

import datetime
from dataclasses import dataclass

import polars as pl

from ..analysis import Warehouse
from .frames import SUMMED, Report, by_cause, ratio, read, rolled_up, total

FEATURED_WORKLOADS = 60
WORST_MISSES = 5
# The page offers each of these to be run again, as it stands or for one workload.
QUERIES = {
    "gaps": "from report_gaps",
    "uses": "from report_uses",
    "evidence": "select evidence, sum(requests) as requests from evidence_mix group by all",
    "lifetimes": "from report_lifetimes",
    "factors": "from report_factors",
    "backtest": "from backtest",
    "policies": "from policies",
    "checks": "from checklist",
    "deployments": """select workload, deployment, sum(requests) as requests,
        sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate
        from hourly_usage where deployment is not null group by all""",
    "rejects": """select reason, count(*) as records, min(source || ':' || line) as example
        from rejects group by all""",
    "limits": """select account, provider, model, max(prompt_tokens) as prompt_tokens,
        max(counted_tokens) as counted_tokens, min(headroom_share) as headroom_share
        from rate_limits where limit_tokens is not null group by all order by headroom_share""",
    "first_tokens": "from report_first_tokens",
    "recent": "select requests_cut_at, misses_cut_at from report_recent",
}
COSTLY_VIEWS = ("report_uses", "report_factors", "report_first_tokens", "policies")

Frames = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Details:
    """Panels of single requests or misses begin at these times, if later than the window."""

    overall: Frames
    workloads: dict[str, Frames]
    requests_since: datetime.datetime | None
    misses_since: datetime.datetime | None


def gather_details(warehouse: Warehouse, report: Report) -> Details:
    """Compute the details. After `gather`, this reuses what that computed."""
    warehouse.materialize(*COSTLY_VIEWS)
    # Peak minutes take a pass over every request, which is wasted where no limit is stated.
    frames = {
        name: read(warehouse, sql)
        if name != "limits" or warehouse.config.rate_limits
        else pl.DataFrame()
        for name, sql in QUERIES.items()
    }
    keys = ["workload", "provider", "model"]
    models = rolled_up(report.usage, *keys)
    for more in (frames["checks"], frames["backtest"].select(*keys, "cost_error")):
        models = models.join(more, keys, "left", maintain_order="left", nulls_equal=True)
    own = {
        "causes": by_cause(report.losses, "workload"),
        "worst_misses": report.worst_misses.filter(
            pl.int_range(pl.len()).over("workload") < WORST_MISSES
        ),
        "gaps": _gap_shares(frames["gaps"], "workload"),
        "days": rolled_up(report.usage.drop_nulls("day"), "workload", "day").sort("day"),
        "models": models,
        "factors": frames["factors"],
        "policies": frames["policies"].sort(
            pl.col("planned_input_usd").round(6), ~pl.col("is_planned"), "policy"
        ),
        "uses": frames["uses"],
        "deployments": _busiest(frames["deployments"], "deployment"),
    }
    overall = {
        "factors": frames["factors"].filter(pl.col("workload").is_null()),
        "lifetimes": frames["lifetimes"],
        "gaps": _gap_shares(frames["gaps"]),
        "evidence": _busiest(frames["evidence"], "evidence").with_columns(
            share=ratio("requests", pl.sum("requests"))
        ),
        "backtest": frames["backtest"].select(total(SUMMED)),
        "rejects": frames["rejects"]
        .sort("records", "reason", descending=[True, False])
        .head(0 if report.totals["rejected_records"] is None else 5),
        "limits": frames["limits"],
        "first_tokens": frames["first_tokens"],
        **{name: rolled_up(report.usage, name) for name in ("provider", "model", "team")},
    }
    featured = report.workloads.sort("priority").head(FEATURED_WORKLOADS)["workload"]
    parts = {
        name: rows.filter(pl.col("workload").is_in(featured.implode())).partition_by(
            "workload", as_dict=True
        )
        for name, rows in own.items()
    }
    empty = {name: rows.clear() for name, rows in own.items()}
    workloads = {
        workload: {name: parts[name].get((workload,), empty[name]) for name in own}
        for workload in featured
    }
    return Details(overall, workloads, *frames["recent"].row(0))


def _busiest(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    return rows.sort(-pl.col("requests"), *names)


def _gap_shares(gaps: pl.DataFrame, *keys: str) -> pl.DataFrame:
    sums = gaps.group_by(*keys, "to_seconds").agg(SUMMED.sum()).sort("to_seconds")
    group = keys or pl.lit(0)
    sent = pl.col("sent_tokens")
    everything = sent.sum().over(group)
    return sums.filter(everything > 0).with_columns(
        read_share=pl.col("read_tokens") / everything,
        unread_share=pl.col("unread_tokens") / everything,
        unknown_share=(sent - pl.col("read_tokens") - pl.col("unread_tokens")) / everything,
        covered_share=sent.cum_sum().over(group) / everything,
        guessed_share=pl.col("guessed_tokens").sum().over(group) / everything,
    )
