"""The settings in cachetally.toml."""

import datetime
import difflib
import re
import tomllib
import zoneinfo
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import msgspec.inspect

from .errors import CachetallyError

DEFAULT_PATH = Path("cachetally.toml")

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[int, msgspec.Meta(gt=0, le=10**15)]


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """Return a sentence that names the nearest valid spelling, or else the choices."""
    by_lower_case = {name.lower(): name for name in valid}
    cutoff = 0.6 if len(by_lower_case) <= 12 else 0
    if nearest := difflib.get_close_matches(wrong.lower(), by_lower_case, 1, cutoff):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values())}."


def find_zone(name: str) -> datetime.tzinfo:
    """Return a time zone by its IANA name. Raises ValueError, naming the nearest zone."""
    if name.upper() == "UTC":
        return datetime.UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        advice = suggestion(name, zoneinfo.available_timezones())
        raise ValueError(f"unknown timezone '{name}'. {advice}") from None


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file."""


class Mapping(Section, frozen=True):
    """Where a home-made log keeps its fields."""

    fields: dict[str, str] = {}
    time_is: Literal["start", "end"] = "start"
    timezone: str = "UTC"
    date_order: Literal["day_first", "month_first"] | None = None

    def __post_init__(self) -> None:
        find_zone(self.timezone)


class Workload(Section, frozen=True):
    """How one workload is named and billed."""

    matches: list[str] = []
    billing: Literal["api", "subscription", "provisioned"] = "api"
    team: str | None = None


class Term(Section, frozen=True, kw_only=True):
    """A price or discount, which may hold only between two UTC days, both included."""

    provider: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")


class Price(Term, frozen=True):
    """A contract price in dollars per million tokens."""

    model: str
    tier: str | None = None
    geo: str | None = None
    input: Amount | None = None
    output: Amount | None = None
    read: Amount | None = None
    write_5m: Amount | None = None
    write_1h: Amount | None = None
    write_30m: Amount | None = None
    write_12h: Amount | None = None


class Discount(Term, frozen=True):
    """A share taken off the list prices."""

    percent: Annotated[float, msgspec.Meta(ge=0, le=100)]
    model: str | None = None


class RateLimit(Section, frozen=True):
    """An account's limit for a model."""

    model: str
    input_tokens_per_minute: Positive
    account: str | None = None


class Analysis(Section, frozen=True):
    """What counts, and what the what-ifs assume."""

    layer: Literal["application", "agent", "gateway", "provider", "trace"] | None = None
    keepalive_minutes: Positive = 30
    min_saving_usd: Amount = 5.0
    memory_limit: str = "1GB"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\d+(\.\d+)? ?[KMGT]i?B", self.memory_limit, re.IGNORECASE):
            raise ValueError("memory_limit must be a size such as '500MB' or '4GB'")


class Recipient(Section, frozen=True):
    """Someone who gets the digest, for some workloads or teams, or for all."""

    address: str
    workloads: list[str] | None = None
    teams: list[str] | None = None

    def __post_init__(self) -> None:
        if [] in (self.workloads, self.teams):
            raise ValueError(
                f"{self.address} has an empty list of workloads or teams. "
                "Name some, or leave the key out to send everything"
            )


class Email(Section, frozen=True):
    """The mail server and what is sent through it. The password is in the environment."""

    host: str | None = None
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    sender: str | None = None
    ca_file: str | None = None
    attach_dashboard: bool = False
    dashboard_url: str | None = None
    recipients: list[Recipient] = []


class Check(Section, frozen=True):
    """Fixed thresholds for `cachetally check`."""

    days: Annotated[int, msgspec.Meta(ge=1, le=36500)] = 1
    min_hit_rate: Share | None = None
    max_lost_usd: Amount | None = None
    max_reject_share: Share = 0.01
    max_silence_hours: Amount | None = None


class S3(Section, frozen=True):
    """Where S3 is. Credentials come from the usual AWS chain."""

    endpoint: str | None = None
    region: str | None = None


class Bills(Section, frozen=True):
    """Where providers' usage and cost reports come from. Admin keys are in the environment."""

    anthropic_url: str = "https://api.anthropic.com"
    openai_url: str = "https://api.openai.com/v1"
    max_drift: Share = 0.05


class Config(Section, frozen=True):
    """The whole config file."""

    timezone: str = "UTC"
    mapping: Mapping = Mapping()
    workloads: dict[str, Workload] = {}
    models: dict[str, str] = {}
    prices: list[Price] = []
    discounts: list[Discount] = []
    rate_limits: list[RateLimit] = []
    analysis: Analysis = Analysis()
    email: Email = Email()
    check: Check = Check()
    s3: S3 = S3()
    bills: Bills = Bills()

    def __post_init__(self) -> None:
        find_zone(self.timezone)

    def model_name(self, stored: str | None) -> str | None:
        """Return the name that [models] gives a stored model."""
        for logged, name in self.models.items():
            if stored and logged.lower() == stored.lower():
                return name.lower()
        return stored


def load_config(path: Path | None = None) -> Config:
    """Read the given file, else cachetally.toml if there is one."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_names(settings, msgspec.inspect.type_info(Config), "")
        return msgspec.convert(settings, Config)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise CachetallyError(f"{path}: {str(error).replace('`$.', '`')}") from error


def _check_names(value: Any, expected: msgspec.inspect.Type, where: str) -> None:
    """Refuse a misspelt key or choice with the nearest valid one, which msgspec does not name."""
    match expected, value:
        case msgspec.inspect.StructType(), dict():
            fields = {field.name: field.type for field in expected.fields}
            for key, item in value.items():
                place = f"{where}.{key}".removeprefix(".")
                if key not in fields:
                    raise ValueError(f"unknown key '{place}'. {suggestion(key, fields)}")
                _check_names(item, fields[key], place)
        case msgspec.inspect.DictType(), dict():
            for key, item in value.items():
                _check_names(item, expected.value_type, f"{where}.{key}")
        case msgspec.inspect.ListType(), list():
            for index, item in enumerate(value):
                _check_names(item, expected.item_type, f"{where}[{index}]")
        case msgspec.inspect.UnionType(), _:
            for choice in expected.types:
                _check_names(value, choice, where)
        case msgspec.inspect.LiteralType(), str() if value not in expected.values:
            advice = suggestion(value, map(str, expected.values))
            raise ValueError(f"{where} cannot be '{value}'. {advice}")
