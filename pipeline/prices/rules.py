"""How each model caches, from rules.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..config import Config
from .names import undated_name

RULES_PATH = Path(__file__).with_name("rules.toml")
# The columns of the table `cache_rules`.
RULE_TYPES = {
    "provider": "varchar",
    "model": "varchar",
    "undated_model": "varchar",
    "mechanism": "varchar",
    "promises_hits": "boolean",
    "min_tokens": "bigint",
    "max_tokens": "bigint",
    "step_tokens": "bigint",
    "interval_tokens": "bigint",
    "default_ttl_seconds": "bigint",
    "long_ttl_seconds": "bigint",
    "ttl_choices": "bigint[]",
    "lookback_blocks": "bigint",
    "can_prewarm": "boolean",
    "reads_count_against_limit": "boolean",
}


class CacheRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one model caches at one provider. The defaults assume as little as they can."""

    provider: str | None
    model: str | None
    mechanism: Literal["marked", "implicit", "automatic", "none", "unknown"] = "unknown"
    promises_hits: bool = False
    min_tokens: int = 0
    max_tokens: int | None = None
    step_tokens: int = 1
    interval_tokens: int = 1
    default_ttl_seconds: int = 300
    write_multiples: dict[int, float] = {}
    lookback_blocks: int = 20
    can_prewarm: bool = False
    reads_count_against_limit: bool = True

    @property
    def ttl_choices(self) -> list[int]:
        return sorted(self.write_multiples)

    @property
    def long_ttl_seconds(self) -> int:
        """The TTL of a write that is billed as long-lived, whether or not it is on offer here."""
        return 43200 if self.default_ttl_seconds == 1800 else 3600

    @property
    def undated_model(self) -> str:
        """The name that the model has at every provider."""
        return undated_name(self.model or "")


def matches(entry: dict[str, Any], **names: str | None) -> bool:
    """Say whether every pattern that an entry of our data files has for these names fits."""
    return all(re.fullmatch(entry[key], name or "") for key, name in names.items() if key in entry)


@cache
def _entries() -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = tomllib.loads(RULES_PATH.read_text(encoding="utf-8"))["rules"]
    return entries


@cache
def cache_rule(provider: str | None, model: str | None) -> CacheRule:
    """Return the rule for a model, under any spelling of its name."""
    name = undated_name(model or "")
    merged: dict[str, Any] = {}
    for entry in _entries():
        if matches(entry, provider=provider, model=name):
            merged |= entry
    return msgspec.convert(merged | {"provider": provider, "model": model}, CacheRule, strict=False)


def rules_table(pairs: Iterable[tuple[str | None, str | None]], config: Config) -> list[CacheRule]:
    """Return one rule per stored provider and model, under the name that the config gives it."""
    named = {(provider, config.model_name(model)) for provider, model in pairs}
    return [cache_rule(provider, model) for provider, model in sorted(named, key=str)]
