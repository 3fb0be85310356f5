"""The settings in cachetally.toml."""

import datetime
import tomllib
from pathlib import Path
from typing import Literal

import msgspec

from .errors import CachetallyError

DEFAULT_PATH = Path("cachetally.toml")


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file."""


class Mapping(Section, frozen=True):
    """Where a home-made log keeps its fields."""

    fields: dict[str, str] = {}
    time_is: Literal["start", "end"] = "start"
    timezone: str = "UTC"


class Workload(Section, frozen=True):
    """How one workload is named and billed."""

    matches: list[str] = []
    billing: Literal["api", "subscription", "provisioned"] = "api"
    team: str | None = None


class Price(Section, frozen=True):
    """A contract price in dollars per million tokens."""

    model: str
    provider: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    input: float | None = None
    output: float | None = None
    read: float | None = None
    write_5m: float | None = None
    write_1h: float | None = None
    write_30m: float | None = None
    write_12h: float | None = None


class Discount(Section, frozen=True):
    """A share taken off the rates."""

    percent: float
    provider: str | None = None
    model: str | None = None


class RateLimit(Section, frozen=True):
    """An account's limit for a model."""

    model: str
    input_tokens_per_minute: int
    account: str | None = None


class Analysis(Section, frozen=True):
    """What counts, and what the what-ifs assume."""

    layer: Literal["application", "agent", "gateway", "provider", "trace"] | None = None
    keepalive_minutes: int = 30
    min_saving_usd: float = 1.0
    memory_limit: str = "1GB"


class Recipient(Section, frozen=True):
    """Someone who gets the digest, for some workloads or for all."""

    address: str
    workloads: list[str] = []


class Email(Section, frozen=True):
    """The mail server and what is sent through it. The password is in the environment."""

    host: str | None = None
    port: int | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    sender: str | None = None
    ca_file: str | None = None
    attach_dashboard: bool = False
    dashboard_url: str | None = None
    recipients: list[Recipient] = []


class Check(Section, frozen=True):
    """Fixed thresholds for `cachetally check`."""

    min_hit_rate: float | None = None
    max_lost_usd: float | None = None
    max_reject_share: float = 0.01


class S3(Section, frozen=True):
    """Where S3 is. Credentials come from the usual AWS chain."""

    endpoint: str | None = None
    region: str | None = None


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


def load_config(path: Path | None = None) -> Config:
    """Read the given file, else cachetally.toml if there is one."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Config)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise CachetallyError(f"{path}: {error}") from error
