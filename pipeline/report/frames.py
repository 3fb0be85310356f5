"""The figures that every form of the report shares: a few views, read once and summed as frames."""

import dataclasses
import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ..analysis import Warehouse
from ..parameters import value
from .commands import Commands

Row = dict[str, Any]

# Each is computed once, and stands after those that it reads.
SHARED_VIEWS = (
    *("hourly_usage", "break_even"),
    *("cache_lifetimes", "caches", "factor_effects", "link_totals", "hourly_losses", "backtest"),
    *("plans", "plan_steps", "report_findings"),
    *("watched_hours", "all_losses", "fixes", "report_alerts"),
    *("report_recent", "report_worst_misses"),
)
SUMMED = pl.col("^.*(requests|tokens|usd)$")
STANDINGS = pl.Enum(["firm", "weak", "unpriced", "small"])
# A week, so that weekends cancel.
COMPARED_DAYS = 7


@dataclass(frozen=True)
class Report:
    """What the page, the e-mail and the terminal all say. Rows are in order of weight."""

    totals: Row
    change: Row | None
    waterfall: Row | None
    days: pl.DataFrame
    workloads: pl.DataFrame
    causes: pl.DataFrame
    daily_losses: pl.DataFrame
    findings: pl.DataFrame
    alerts: pl.DataFrame
    fixes: pl.DataFrame
    invoices: pl.DataFrame
    usage: pl.DataFrame
    losses: pl.DataFrame
    worst_misses: pl.DataFrame
    commands: Commands
    config_path: Path | None


def read(warehouse: Warehouse, sql: str) -> pl.DataFrame:
    warehouse.require_for(sql)
    frame = pl.DataFrame(warehouse.connection.sql(sql))
    # DuckDB sums integers to 128 bits.
    return frame.cast({pl.Decimal(38, 0): pl.Int64, pl.Categorical: pl.String})


def total(column: pl.Expr) -> pl.Expr:
    """Sum as SQL does: the sum of nothing known is unknown."""
    return pl.when(column.count() > 0).then(column.sum()).name.keep()


def ratio(part: str | pl.Expr, whole: str | pl.Expr) -> pl.Expr:
    part, whole = (pl.col(side) if isinstance(side, str) else side for side in (part, whole))
    return pl.when(whole != 0).then(part / whole)


def rolled_up(usage: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Return usage summed by these columns, the costliest first. Rates are ratios of the sums."""
    sums = usage.group_by(keys).agg(total(SUMMED)) if keys else usage.select(total(SUMMED))
    return weightiest(sums, "input_usd", "prompt_tokens", keys).with_columns(
        token_hit_rate=ratio("cache_read_tokens", "known_prompt_tokens"),
        saved_share=ratio("saved_usd", "no_cache_input_usd"),
    )


def weightiest(rows: pl.DataFrame, usd: str, tokens: str, keys: tuple[str, ...]) -> pl.DataFrame:
    descending = [True, True, *(False for _ in keys)]
    return rows.sort(usd, tokens, *keys, descending=descending, nulls_last=True)


def by_cause(losses: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Return losses summed by cause within these columns, each with its commonest detail."""
    details = losses.group_by(*keys, "cause", "detail").agg(total(SUMMED))
    sums = details.group_by(*keys, "cause").agg(
        total(SUMMED), top_detail=pl.col("detail").sort_by("lost_tokens", "detail").last()
    )
    return weightiest(sums, "lost_usd", "lost_tokens", (*keys, "cause")).with_columns(
        share=ratio("lost_usd", pl.col("lost_usd").sum().over(keys or pl.lit(0))),
        inferred_share=ratio("inferred_lost_usd", "lost_usd"),
    )


def gather(warehouse: Warehouse, config_path: Path | None, is_stale: bool = False) -> Report:
    """Compute the report of the warehouse's window. `is_stale`: this run found nothing new."""
    # With no requests, a provider's report is the usage, and there is nothing to hold against it.
    has_bills = bool(warehouse.snapshot.bills and warehouse.snapshot.rows)
    warehouse.materialize(*SHARED_VIEWS, *["invoices"] * has_bills)
    usage = read(warehouse, "from report_daily")
    losses = read(warehouse, "from report_losses")
    worst = read(warehouse, "from report_worst_misses")
    worst = weightiest(worst, "lost_usd", "lost_tokens", ("request_id",))
    findings = read(warehouse, "from report_findings").sort(
        pl.col("standing").cast(STANDINGS), maintain_order=True
    )
    daily = _with_losses(usage, losses)
    days = rolled_up(daily.drop_nulls("day"), "day").sort("day")
    causes = by_cause(losses)
    workloads = _workloads(warehouse, daily, losses)
    earlier = _earlier_days(warehouse)
    totals = _usage_totals(daily, workloads, causes) | _plan_totals(findings)
    totals |= _store_totals(warehouse, earlier) | {
        "has_nothing_new": is_stale and bool(warehouse.snapshot.rows)
    }
    # No finding means no saving only where the logs could have shown one.
    if not totals["firm_findings"] and totals["lost_usd"] is not None:
        totals |= {"could_save_usd": 0.0, "could_save_30d_usd": 0.0}
    if totals["lost_usd"] is not None:
        totals |= {name: totals[name] or 0.0 for name in ("unexplained_usd", "inferred_lost_usd")}
    saved, unexplained = totals["saved_usd"], totals["unexplained_usd"] or 0
    totals["is_saving_tiny"] = None if saved is None else abs(saved) < totals["notable_usd"]
    totals["is_much_unexplained"] = unexplained > value("blind_share") * (totals["input_usd"] or 0)
    daily_losses = losses.drop_nulls("lost_usd").group_by("day", "cause").agg(pl.sum("lost_usd"))
    return Report(
        totals=totals,
        change=_change(days, earlier),
        waterfall=_waterfall(totals, findings),
        days=days,
        workloads=workloads,
        causes=causes,
        daily_losses=daily_losses.sort("day", "cause"),
        findings=findings,
        alerts=read(warehouse, "from report_alerts"),
        fixes=read(
            warehouse, "from fixes order by reopened_at is null, realised_usd desc, workload"
        ),
        invoices=read(warehouse, "from invoices") if has_bills else pl.DataFrame(),
        usage=usage,
        losses=losses,
        worst_misses=worst,
        commands=Commands.of(warehouse, config_path),
        config_path=config_path,
    )


def _with_losses(usage: pl.DataFrame, losses: pl.DataFrame) -> pl.DataFrame:
    """No misses means no loss only where times, prices and cache counts could have shown some."""
    keys = ["day", "workload"]
    lost = losses.group_by(keys).agg(total(pl.col("lost_usd", "inferred_lost_usd")))
    could_show = pl.col("day").is_not_null() & pl.col("saved_usd").is_not_null()
    nothing = pl.when(could_show & (pl.col("requests") > 0)).then(0.0)
    daily = usage.group_by(keys).agg(total(SUMMED)).join(lost, keys, "left")
    return daily.with_columns(pl.col("lost_usd").fill_null(nothing))


def _workloads(warehouse: Warehouse, daily: pl.DataFrame, losses: pl.DataFrame) -> pl.DataFrame:
    advised = read(warehouse, "from report_savings")
    causes = by_cause(losses, "workload").group_by("workload").agg(top_cause=pl.first("cause"))
    rows = rolled_up(daily, "workload")
    for more in (advised, causes, read(warehouse, "from report_billing")):
        rows = rows.join(more, "workload", "left", maintain_order="left")
    place = pl.int_range(1, pl.len() + 1)
    saving_place = pl.col("could_save_usd").rank("ordinal", descending=True)
    return rows.with_columns(
        pl.col("could_save_usd").fill_null(0 * pl.col("lost_usd")),
        # Where a page has no room for all, it takes the costliest and the most improvable in turn.
        priority=pl.min_horizontal(place, saving_place).rank("ordinal"),
    ).with_columns(_unmeasured_shares())


def _of(standing: str, column: str, **equals: str) -> pl.Expr:
    return pl.col(column).filter(standing=standing, **equals)


def _unmeasured_shares() -> list[pl.Expr]:
    names = ("unknown", "unpriced", "untimed", "measured")
    return [ratio(f"{name}_tokens", "prompt_tokens").alias(f"{name}_share") for name in names]


def _usage_totals(daily: pl.DataFrame, workloads: pl.DataFrame, causes: pl.DataFrame) -> Row:
    sums = rolled_up(daily).with_columns(
        *_unmeasured_shares(),
        pl.col("^.*requests$", "prompt_tokens", "uncached_tokens").fill_null(0),
    )
    day = pl.col("day")
    span = daily.select(
        first_day=day.min(), last_day=day.max(), days=(day.max() - day.min()).dt.total_days() + 1
    )
    billed = workloads.select(
        total(pl.col("input_usd").filter(pl.col("billing") == kind)).alias(f"{kind}_input_usd")
        for kind in ("subscription", "provisioned")
    )
    unexplained = causes.select(
        unexplained_usd=total(pl.col("lost_usd").filter(pl.col("cause") == "unexplained")),
        top_cause=pl.first("cause"),
    )
    row = pl.concat([sums, span, billed, unexplained], how="horizontal").row(0, named=True)
    break_even = workloads["break_even_hit_rate"].item() if workloads.height == 1 else None
    return row | {"workloads": workloads.height, "break_even_hit_rate": break_even}


def _plan_totals(findings: pl.DataFrame) -> Row:
    """Weak findings, and those too small to matter, are in no total but their own."""
    return findings.select(
        *(_of(kind, "kind").len().alias(f"{kind}_findings") for kind in ("firm", "weak", "small")),
        could_save_usd=total(_of("firm", "saving_usd")),
        could_save_30d_usd=total(_of("firm", "saving_30d_usd")),
        inferred_saving_usd=total(_of("firm", "saving_usd", evidence="tokens")),
        weak_saving_usd=_of("weak", "saving_usd").sum(),
        small_saving_30d_usd=total(_of("small", "saving_30d_usd")),
    ).row(0, named=True)


def _earlier_days(warehouse: Warehouse) -> pl.DataFrame | None:
    """Return the daily usage that the store holds from before the window."""
    since, span = warehouse.window.since, warehouse.scope.span
    if not (since and span and span[0] < since):
        return None
    selection = dataclasses.replace(
        warehouse.selection, since=f"{span[0]}Z", until=f"{since}Z", month=None
    )
    earlier = warehouse.narrowed(selection)
    with earlier.connection:
        return rolled_up(read(earlier, "from report_daily").drop_nulls("day"), "day")


def _store_totals(warehouse: Warehouse, earlier: pl.DataFrame | None) -> Row:
    """Return what lies outside the window, unless the user chose that end of it."""
    selection = warehouse.selection
    (row,) = warehouse.rows("from report_store")
    row |= dict.fromkeys(("earliest_day", "earlier_requests", "earlier_saved_usd"))
    if earlier is not None and earlier.height and not (selection.since or selection.month):
        sums = rolled_up(earlier).row(0, named=True)
        row |= {f"earlier_{name}": sums[name] for name in ("requests", "saved_usd")}
        row["earliest_day"] = earlier["day"].min()
    return row


def _change(days: pl.DataFrame, earlier: pl.DataFrame | None) -> Row | None:
    """Return the window's last days against as many before them, which may lie before it."""
    if days.is_empty():
        return None
    known = days if earlier is None else pl.concat([earlier, days], how="diagonal")
    first, last, oldest = days["day"][0], days["day"][-1], known.select(pl.min("day")).item()
    length = min(COMPARED_DAYS, (last - first).days + 1, ((last - oldest).days + 1) // 2)
    step, periods = datetime.timedelta(days=length), []
    for end in (last - step, last):
        start = end - step + datetime.timedelta(days=1)
        rows = known.filter(pl.col("day").is_between(start, end))
        if rows.is_empty():
            return None
        period = rolled_up(rows).row(0, named=True) | {"first_day": start, "last_day": end}
        periods.append(period | ({"lost_usd": None} if start < first else {}))
    before, now = (period["token_hit_rate"] for period in periods)
    return {
        "days": length,
        "current": periods[1],
        "previous": periods[0],
        "hit_rate_change": None if before is None or now is None else now - before,
    }


def _waterfall(totals: Row, findings: pl.DataFrame) -> Row | None:
    """Return the steps from the cost with no cache, to the bill, to the bill after the plan."""
    if totals["saved_usd"] is None:
        return None
    settings = findings.filter(pl.col("policy").is_not_null())
    policy_usd = settings.select(_of("firm", "saving_usd").sum()).item()
    plan_usd = totals["could_save_usd"] or 0.0
    return {
        "no_cache_input_usd": totals["no_cache_input_usd"],
        "read_saving_usd": totals["saved_usd"] + totals["write_premium_usd"],
        "write_premium_usd": totals["write_premium_usd"],
        "input_usd": totals["input_usd"],
        "fix_saving_usd": plan_usd - policy_usd,
        "policy_saving_usd": policy_usd,
        "best_input_usd": totals["input_usd"] - plan_usd,
    }
