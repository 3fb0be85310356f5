"""How figures read, in the dashboard, the e-mail and the terminal. None reads as unknown."""

import datetime

from ..terminal import printable

UNKNOWN = "unknown"
MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"
LABEL_LENGTH = 80


def usd(dollars: float | None) -> str:
    """Return dollars with cents only where they matter, and never a small amount as nothing."""
    if dollars is None:
        return UNKNOWN
    size = abs(dollars)
    # Sums of floats that cancel leave dust far below the price of one token.
    if size < 1e-10:
        return "$0"
    sign = MINUS if dollars < 0 else ""
    if size < 0.00005:
        return f"{sign}<$0.0001"
    if size < 0.00995:
        return f"{sign}${size:.4f}"
    return f"{sign}${size:,.0f}" if size >= 99.995 else f"{sign}${size:.2f}"


def percent(share: float | None) -> str:
    """Return a share, with a decimal near 0 and 1 so that neither is reached by rounding."""
    if share is None:
        return UNKNOWN
    size = round(abs(share) * 100, 9)
    sign = MINUS if share < 0 and size else ""
    if 0 < size < 0.05:
        return f"{sign}<0.1%"
    if 99.95 <= size < 100:
        return f"{sign}>99.9%"
    decimals = 1 if 0 < size < 9.95 or 95 <= size < 100 else 0
    return f"{sign}{size:,.{decimals}f}%"


def error(share: float) -> str:
    """Return the size of a model's error, as it reads after "within"."""
    return percent(max(abs(share), 0.001))


def count(number: float | None) -> str:
    return UNKNOWN if number is None else f"{number:,.0f}"


def compact(number: float | None) -> str:
    """Return a large count, such as tokens, to three digits or so."""
    if number is None or number < 10_000:
        return count(number)
    for unit, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if number >= unit * 0.9995:
            return f"{number / unit:.3g}{suffix}"
    return f"{number / 1e3:.3g}k"


def plural(number: int, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    for start, unit, name in ((172_800, 86_400, "d"), (3600, 3600, "h"), (60, 60, "min")):
        if seconds >= start:
            return f"{round(seconds / unit, 1):g} {name}"
    return f"{round(seconds, 1):g} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def day(date: datetime.date) -> str:
    return f"{date.day} {date:%b}"


def day_range(first: datetime.date | None, last: datetime.date | None) -> str:
    if first is None or last is None:
        return "no dates"
    end = f"{day(last)} {last.year}"
    if first == last:
        return end
    if first.year != last.year:
        return f"{day(first)} {first.year} {DASH} {end}"
    return f"{first.day}{DASH}{end}" if first.month == last.month else f"{day(first)} {DASH} {end}"


def label(text: str | None, length: int = LABEL_LENGTH) -> str:
    """Return a name from a log, printable and cut in the middle: names differ at either end."""
    text = printable(UNKNOWN if text is None else text)
    if len(text) <= length:
        return text
    head = (length - 1) // 2
    return f"{text[:head]}…{text[head - length + 1 :]}"
