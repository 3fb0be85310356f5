"""The one shape that every provider's report is read into, and the reading of single cells."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

ONE_DAY = timedelta(days=1)
NAME = re.compile(r"[a-z0-9][\w.:@/-]{0,120}")
GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
# The Console writes "--" for none.
ABSENT = (None, "", "--", "not_available")
# These are billed by the token too, but generate no text, so no log that we read holds them.
NOT_GENERATION = re.compile(r"embed|rerank|moderation|whisper|transcribe|tts|dall-e|^gpt-image")

Row = Mapping[str, Any]


class BillLine(msgspec.Struct, frozen=True, gc=False):
    """One sum in a report. With no `kind`, it only says that the report covers its period."""

    format: str
    provider: str
    # "usage" or "cost". An empty period of an admin reply does not say which.
    report: str | None
    started_at: datetime
    ended_at: datetime
    # uncached, read, write_5m, write_1h, write_30m, write_12h or output; or search, other, or total
    # for dollars that the report does not break down.
    kind: str | None = None
    model: str | None = None
    # A hash: it only tells one workspace's report from another's.
    account: str | None = None
    tier: str | None = None
    geo: str | None = None
    is_long: bool = False
    tokens: int | None = None
    usd: float | None = None
    list_usd: float | None = None
    # The provider may still add to the period.
    is_partial: bool = False
    # Another report gave other figures for the period, after it had ended.
    is_disputed: bool = False
    source: str = ""
    # When the file was written, or the feed read, in seconds since 1970.
    written_at: float | None = None


def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def number(row: Row, name: str) -> float | None:
    value = row.get(name)
    if value in ABSENT:
        return None
    if isinstance(value, str):
        value = value.replace(",", "" if GROUPED_DIGITS.fullmatch(value) else ".")
    try:
        amount = float(value)
    except (TypeError, ValueError):
        amount = math.nan
    if not abs(amount) < 2**53:
        raise ValueError(f"the report's {name} is not a number")
    return amount


def count(row: Row, name: str) -> int:
    amount = number(row, name) or 0
    if amount < 0:
        raise ValueError(f"the report's {name} is negative")
    return round(amount)


def dollars(row: Row, name: str, currency: object = None) -> float:
    if str(currency or "usd").lower() != "usd":
        raise ValueError("the report is not in US dollars")
    if (amount := number(row, name)) is None:
        raise ValueError(f"a row of the report has no {name}")
    return amount


def moment(row: Row, name: str) -> datetime:
    """Return a time as naive UTC, from RFC 3339 text or from Unix seconds."""
    value = row.get(name)
    try:
        if re.fullmatch(r"\d{10}(\.\d+)?", text := str(value).strip()):
            at = datetime.fromtimestamp(float(text), UTC)
        else:
            at = datetime.fromisoformat(text.removesuffix(" UTC"))
        at = at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        at = None
    if at is None or not 2020 <= at.year < 2200:
        raise ValueError(f"the report's {name} is not a date like 2026-12-31")
    return at.replace(tzinfo=None)


def midnight(at: datetime) -> datetime:
    return datetime.combine(at.date(), datetime.min.time())


def word(value: object) -> str | None:
    """Return the name of a model, tier or place. Free text is none."""
    text = "" if value in ABSENT else str(value).strip().lower()
    return text if NAME.fullmatch(text) and not text.startswith("sk-") else None


def model_of(value: object) -> str | None:
    """Return a model's id, from that or from a display name such as "Claude Haiku 4.5"."""
    text = str(value or "").strip()
    return word(re.sub(r"[ .]+", "-", text) if 0 < text.count(" ") < 6 else text)


def account_of(value: object) -> str | None:
    return None if value in ABSENT else xxh3_64_hexdigest(str(value).encode())


def kind_of(name: object) -> str | None:
    """Return the kind of token that a provider's name for it means, however that is spelt."""
    text = plain_name(str(name or ""))
    if "cachewrite" in text or "cachecreation" in text:
        ttl = re.search(r"(?<!\d)(5m|30m|1h|12h)", text)
        return f"write_{ttl[1] if ttl else '5m'}"
    if re.search(r"cacheread|(?<!un)cached", text):
        return "read"
    if "output" in text or "response" in text:
        return "output"
    return "uncached" if "input" in text else None
