"""The shape of the rates table and what it is made from, without the cost of genai-prices."""

import datetime
import tomllib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from ..config import Config
from ..schema import PriceKey
from .names import undated_name
from .rules import matches

OVERRIDES_PATH = Path(__file__).with_name("overrides.toml")


class Rate(msgspec.Struct):
    """Dollars per token for one key, over half-open ranges of date, UTC minute and length."""

    provider: str | None
    model: str | None
    geo: str | None
    tier: str | None
    from_date: datetime.date
    to_date: datetime.date
    from_minute: int
    to_minute: int
    from_tokens: int
    to_tokens: int
    input_rate: float
    output_rate: float
    read_rate: float
    write_rate: float
    write_5m_rate: float | None = None
    write_1h_rate: float | None = None
    write_30m_rate: float | None = None
    write_12h_rate: float | None = None
    audio_input_rate: float | None = None
    audio_output_rate: float | None = None
    image_input_rate: float | None = None
    image_output_rate: float | None = None
    audio_read_rate: float | None = None
    image_read_rate: float | None = None
    search_rate: float | None = None
    # The list price over this one, for the kind of token on which they differ most.
    list_multiple: float = 1.0


@cache
def overrides() -> dict[str, Any]:
    """Return overrides.toml."""
    return tomllib.loads(OVERRIDES_PATH.read_text(encoding="utf-8"))


def quota(provider: str | None, model: str | None) -> tuple[str | None, int]:
    """Return the pool whose rate limit a model draws on, and what an output token counts as."""
    merged: dict[str, Any] = {"pool": model, "output_weight": 0}
    for entry in overrides()["quotas"]:
        if matches(entry, provider=provider, model=undated_name(model or "")):
            merged |= entry
    return merged["pool"], merged["output_weight"]


@cache
def prices_version() -> str:
    return f"genai-prices {version('genai-prices')}"


def rate_inputs(keys: list[PriceKey], config: Config) -> bytes:
    """Return everything that the rates of these keys depend on, for a cache to hash."""
    settings = msgspec.json.encode([prices_version(), keys, config.prices, config.discounts])
    return settings + _own_files()


@cache
def _own_files() -> bytes:
    paths = sorted(path for path in OVERRIDES_PATH.parent.iterdir() if path.is_file())
    return b"".join(path.read_bytes() for path in paths)
