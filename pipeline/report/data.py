"""The figures that every form of the report shares. Each comes from a view in sql/report/."""

import datetime

import msgspec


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
    output_usd: float | None
    total_usd: float | None
    firm_findings: int
    could_save_usd: float
    could_save_30d_usd: float
    weak_findings: int
    weak_saving_usd: float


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


class Finding(msgspec.Struct, frozen=True):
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


class Cause(msgspec.Struct, frozen=True):
    cause: str
    requests: int
    lost_tokens: int
    lost_usd: float | None
    share: float | None


class Workload(Usage, frozen=True, kw_only=True):
    workload: str
    billing: str
    break_even_hit_rate: float | None
    could_save_usd: float
    top_cause: str | None


class Report(msgspec.Struct, frozen=True):
    """What the dashboard, the e-mail and the terminal all say. Lists are in order of weight."""

    totals: Totals
    change: Change | None
    alerts: list[Alert]
    findings: list[Finding]
    causes: list[Cause]
    workloads: list[Workload]
    caveats: list[str]
