"""The figures that every form of the report shares. Each comes from a view in sql/report/."""

import datetime
from typing import Any, TypeVar

import msgspec

from ..analysis import Warehouse
from ..progress import progress
from .old_caveats import caveats

Row = dict[str, Any]
Record = TypeVar("Record")

# Several views read each of these. In this order, each is computed once.
SHARED_VIEWS = (
    "hourly_usage",
    "break_even",
    "layer_overlaps",
    "reuse_totals",
    "losses",
    "loss_totals",
    "policy_savings",
    "backtest",
    "report_findings",
    "report_losses",
    "report_usage",
    "report_causes",
    "report_workloads",
)


class Usage(msgspec.Struct, frozen=True, kw_only=True):
    """Sums over some requests. Dollars cover priced requests, and None is unknown."""

    requests: int
    prompt_tokens: int
    token_hit_rate: float | None
    input_usd: float | None
    no_cache_input_usd: float | None
    saved_usd: float | None
    saved_share: float | None
    lost_usd: float | None


class Totals(Usage, frozen=True, kw_only=True):
    """The whole window. Weak findings are kept out of `could_save_usd`."""

    first_day: datetime.date | None
    last_day: datetime.date | None
    days: int | None
    workloads: int
    uncached_tokens: int
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    output_tokens: int | None
    uncached_usd: float | None
    read_usd: float | None
    write_usd: float | None
    output_usd: float | None
    total_usd: float | None
    firm_findings: int
    could_save_usd: float | None
    could_save_30d_usd: float | None
    inferred_saving_usd: float | None
    weak_findings: int
    weak_saving_usd: float
    small_findings: int
    small_saving_30d_usd: float | None
    is_saving_tiny: bool | None
    inferred_lost_usd: float
    unexplained_usd: float | None
    is_much_unexplained: bool | None
    unknown_requests: int
    unknown_share: float | None
    unpriced_requests: int
    unpriced_share: float | None
    untimed_requests: int
    unlogged_write_usd: float
    overlap_requests: int
    overlap_usd: float | None
    overlap_layers: str | None
    subscription_input_usd: float | None
    provisioned_input_usd: float | None
    rejected_records: int | None
    earliest_day: datetime.date | None
    timezone: str


class Waterfall(msgspec.Struct, frozen=True):
    no_cache_input_usd: float
    read_saving_usd: float
    write_premium_usd: float
    input_usd: float
    fix_saving_usd: float
    policy_saving_usd: float
    best_input_usd: float


class Day(Usage, frozen=True, kw_only=True):
    day: datetime.date


class Period(Usage, frozen=True, kw_only=True):
    first_day: datetime.date
    last_day: datetime.date


class Change(msgspec.Struct, frozen=True):
    """The window's last days, at most seven, against as many days before them."""

    days: int
    current: Period
    previous: Period
    hit_rate_change: float | None


class Alert(msgspec.Struct, frozen=True):
    day: datetime.date | None
    workload: str | None
    kind: str
    message: str
    usd_per_day: float | None = None
    is_open: bool = True


class Finding(msgspec.Struct, frozen=True):
    """A recommended change. `standing` is firm, weak, unpriced or small."""

    workload: str
    provider: str | None
    model: str | None
    kind: str
    headline: str
    saving_usd: float | None
    saving_30d_usd: float | None
    share_of_input: float | None
    action: str
    confirm_with: str | None
    evidence: str | None
    model_error: float | None
    confidence: str
    caveat: str | None
    standing: str


class Cause(msgspec.Struct, frozen=True):
    cause: str
    top_detail: str | None
    requests: int
    lost_tokens: int
    lost_usd: float | None
    share: float | None
    inferred_share: float | None


class DailyLoss(msgspec.Struct, frozen=True):
    day: datetime.date
    cause: str
    lost_usd: float


class Workload(Usage, frozen=True, kw_only=True):
    workload: str
    billing: str
    break_even_hit_rate: float | None
    could_save_usd: float | None
    weak_saving_usd: float | None
    top_cause: str | None
    unknown_requests: int
    unpriced_requests: int
    overlap_requests: int
    priority: int


class Report(msgspec.Struct, frozen=True):
    """What the dashboard, the e-mail and the terminal all say. Lists are in order of weight."""

    totals: Totals
    change: Change | None
    alerts: list[Alert]
    findings: list[Finding]
    causes: list[Cause]
    workloads: list[Workload]
    caveats: list[str]
    waterfall: Waterfall | None
    days: list[Day]
    daily_losses: list[DailyLoss]

    @property
    def actions(self) -> list[Finding]:
        """The findings that are worth a reader's time."""
        return [finding for finding in self.findings if finding.standing != "small"]


def gather(warehouse: Warehouse) -> Report:
    """Compute the summary of the warehouse's window."""
    with progress("Analysing", len(SHARED_VIEWS)) as advance:
        for view in SHARED_VIEWS:
            warehouse.materialize(view)
            advance(1)

    def read(record: type[Record], source: str) -> list[Record]:
        return [msgspec.convert(row, record) for row in warehouse.rows(f"from {source}")]

    (totals,) = read(Totals, "report_totals")
    return Report(
        totals=totals,
        change=_change(warehouse.rows("from report_periods")),
        alerts=read(Alert, "report_alerts"),
        findings=read(Finding, "report_findings"),
        causes=read(Cause, "report_causes where workload is null"),
        workloads=read(Workload, "report_workloads"),
        caveats=list(caveats(totals)),
        waterfall=next(iter(read(Waterfall, "report_waterfall")), None),
        days=read(Day, "report_days"),
        daily_losses=read(DailyLoss, "report_daily_losses"),
    )


def _change(periods: list[Row]) -> Change | None:
    if len(periods) < 2:
        return None
    previous, current = msgspec.convert(periods, list[Period])
    return Change(periods[1]["days"], current, previous, periods[1]["hit_rate_change"])
