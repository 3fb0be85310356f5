"""The sentences that users read, and how numbers read in them. Views get the same as SQL."""

import datetime
import re
import tomllib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

PLACEHOLDER = r"\{([a-z][a-z0-9_]*)\}"
UNKNOWN = "unknown"
MINUS = "\N{MINUS SIGN}"
ANY_SIZE = float("inf")


class Band(NamedTuple):
    """How sizes under `below` read. `pattern` formats the size, counted in units of `unit`."""

    below: float
    pattern: str
    unit: float = 1.0
    # What a negative number reads as, where a minus sign before the pattern would not do.
    negative: str | None = None

    @property
    def negative_pattern(self) -> str:
        return self.negative or MINUS + self.pattern


# Rounding never turns a little into nothing, or nearly all into all.
NUMBER_FORMATS = {
    "usd_text": (
        Band(1e-10, "$0", negative="$0"),  # the dust that sums of floats leave
        Band(0.00005, "<$0.0001", negative="about $0"),
        Band(0.00995, "${:.4f}"),
        Band(99.995, "${:.2f}"),
        Band(ANY_SIZE, "${:,.0f}"),
    ),
    "percent_text": (
        Band(1e-11, "0%", negative="0%"),
        Band(0.0005, "<0.1%", negative="about 0%"),
        Band(0.0995, "{:.1f}%", 0.01),
        Band(0.95 - 1e-11, "{:.0f}%", 0.01),
        Band(0.9995, "{:.1f}%", 0.01),
        Band(1 - 1e-11, ">99.9%", negative=f"about {MINUS}100%"),
        Band(ANY_SIZE, "{:,.0f}%", 0.01),
    ),
    "count_text": (Band(0.5, "0", negative="0"), Band(ANY_SIZE, "{:,.0f}")),
    "compact_text": (
        Band(0.5, "0", negative="0"),
        Band(10_000, "{:,.0f}"),
        Band(0.9995e6, "{:.3g}k", 1e3),
        Band(0.9995e9, "{:.3g}M", 1e6),
        Band(0.9995e12, "{:.3g}B", 1e9),
        Band(ANY_SIZE, "{:,.1f}T", 1e12),
    ),
    "duration_text": (
        Band(0.9995, "{:.0f} ms", 0.001),
        Band(1.05, "1 second"),
        Band(59.5, "{:.2g} seconds"),
        Band(63, "1 minute"),
        Band(3570, "{:.2g} minutes", 60),
        Band(3780, "1 hour"),
        Band(172_800, "{:.2g} hours", 3600),
        Band(864_000, "{:.2g} days", 86_400),
        Band(ANY_SIZE, "{:,.0f} days", 86_400),
    ),
}


def number_text(name: str, number: float | None) -> str:
    if number is None or not abs(number) < ANY_SIZE:
        return UNKNOWN
    size = abs(float(number))
    band = next(band for band in NUMBER_FORMATS[name] if size < band.below)
    return (band.negative_pattern if number < 0 else band.pattern).format(size / band.unit)


usd_text = partial(number_text, "usd_text")
percent_text = partial(number_text, "percent_text")
count_text = partial(number_text, "count_text")
compact_text = partial(number_text, "compact_text")
duration_text = partial(number_text, "duration_text")


def plural(number: int, noun: str) -> str:
    return f"{count_text(number)} {noun}{'' if number == 1 else 's'}"


def day_text(date: datetime.date) -> str:
    return f"{date.day} {date:%b}"


@cache
def sentences() -> dict[str, str]:
    """Return every sentence by its dotted key."""
    text = Path(__file__).with_name("wording.toml").read_text(encoding="utf-8")
    return dict(_flattened(tomllib.loads(text), ""))


def say(key: str, /, **values: object) -> str:
    """Return a sentence with its {names} filled in. A value is never searched for names."""
    words = list(pieces(key))
    words[1::2] = [str(values[name]) for name in words[1::2]]
    return "".join(words)


@cache
def pieces(key: str) -> tuple[str, ...]:
    """Return a sentence cut at its {names}: every second piece is one."""
    return tuple(re.split(PLACEHOLDER, sentences()[key]))


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, entry in table.items():
        if isinstance(entry, dict):
            yield from _flattened(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry
