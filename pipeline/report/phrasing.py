"""Puts figures into the wording file's sentences. A figure's name says how it reads."""

import datetime
from collections.abc import Mapping
from typing import Any

from ..terminal import printable
from ..wording import (
    UNKNOWN,
    compact_text,
    count_text,
    day_text,
    duration_text,
    percent_text,
    pieces,
    plural,
    say,
    usd_text,
)

DASH = "\N{EN DASH}"
BY_UNIT = {
    "usd": usd_text,
    "rate": percent_text,
    "share": percent_text,
    "error": percent_text,
    "tokens": compact_text,
    "seconds": duration_text,
}


def cell(name: str, value: Any) -> str:
    """Return a value as it reads under a heading: `saved_usd` as dollars, `requests` as a count."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, datetime.datetime):
        return f"{day_text(value)} {value.year}, {value:%H:%M}"
    if isinstance(value, datetime.date):
        return day_text(value)
    return BY_UNIT.get(name.rpartition("_")[2], count_text)(value) if value is not None else UNKNOWN


def phrase(key: str, row: Mapping[str, Any] | None = None, /, **more: Any) -> str:
    """Fill a sentence from a row. A count brings its noun: `{requests}` is "2 requests"."""
    values = {**(row or {}), **more}
    texts = {}
    for name in pieces(key)[1::2]:
        texts[name] = cell(name, values[name])
        noun = name.rpartition("_")[2]
        if isinstance(values[name], int) and noun.endswith("s") and noun not in BY_UNIT:
            texts[name] = plural(values[name], noun[:-1])
    return say(key, **texts)


def joined(*parts: object) -> str:
    """Return the sentences that are there, as one text."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def day_range(first: datetime.date, last: datetime.date) -> str:
    end = f"{day_text(last)} {last.year}"
    if first == last:
        return end
    if first.year != last.year:
        return f"{day_text(first)} {first.year} {DASH} {end}"
    if first.month != last.month:
        return f"{day_text(first)} {DASH} {end}"
    return f"{first.day}{DASH}{end}"


def continued(sentence: str) -> str:
    """Return a sentence as it reads after a colon."""
    return sentence[:1].lower() + sentence[1:]
