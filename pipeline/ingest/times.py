"""Times, however they are spelled, as microseconds since 1970."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo
from math import floor

from ..schema import Request
from .counts import flag

Time = str | int | float

SECOND = 1_000_000
MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = int(datetime(2015, 1, 1, tzinfo=UTC).timestamp()) * SECOND
# A machine whose clock is behind must not doubt times from before this release.
RELEASED = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
LATEST = int(max(time.time(), RELEASED) + 366 * 86_400) * SECOND

from_iso = datetime.fromisoformat


def microseconds(logged: Time, zone: tzinfo = UTC) -> int:
    """Read ISO 8601, an HTTP date or an epoch number of any unit. Raise ValueError if none fits.

    `zone` is that of a time with no offset.
    """
    if not isinstance(logged, str):
        # Seconds, milli-, micro- and nanoseconds are told apart by their size. `round` is slower.
        if logged < 1e11:
            return floor(logged * 1e6 + 0.5)
        if logged < 1e14:
            return floor(logged * 1e3 + 0.5)
        return int(logged if logged < 1e17 else logged // 1000)
    try:
        moment = from_iso(logged)
    except ValueError:
        return from_other_text(logged.strip(), zone)
    if moment.tzinfo is None:
        # Some runs of digits pass for ISO 8601's basic format.
        if logged.replace(".", "", 1).isdigit():
            return from_other_text(logged, zone)
        moment = moment.replace(tzinfo=zone)
    return (moment - EPOCH) // MICROSECOND


def from_other_text(text: str, zone: tzinfo) -> int:
    if text.replace(".", "", 1).isdigit():
        return microseconds(int(text) if text.isdigit() else float(text))
    if re.search(r"\d [A-Za-z]{3} \d", text):
        from email.utils import parsedate_to_datetime

        moment = parsedate_to_datetime(text)
    else:
        # Dots mean day first everywhere, but 03/04/2026 is a different day in different countries.
        text = re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", text)
        text = text.upper().replace("/", "-").replace(" +", "+").replace(" -", "-")
        name = text[-3:] if text.endswith(("UTC", "GMT")) else ""
        moment = from_iso(text.removesuffix(name).strip())
        zone = UTC if name else zone
    return (moment.replace(tzinfo=moment.tzinfo or zone) - EPOCH) // MICROSECOND


def set_start(row: Request, logged: Time | None, zone: tzinfo = UTC) -> None:
    """Set a row's start. An impossible time is flagged and left out, so it moves no window."""
    if logged is None:
        return
    try:
        started_at = microseconds(logged, zone)
    except (ValueError, OverflowError):
        if logged != "":
            flag(row, "the time is unreadable and was ignored: log or export times as ISO 8601")
        return
    if EARLIEST <= started_at <= LATEST:
        row.started_at = started_at
    else:
        flag(row, "the time is before 2015 or over a year ahead: ignored")


def set_end(row: Request, logged: Time | None, zone: tzinfo = UTC) -> None:
    """Set a row's start from its end, less its latency if that is known."""
    set_start(row, logged, zone)
    if row.started_at is not None and row.latency_ms:
        row.started_at -= round(row.latency_ms * 1000)


def elapsed_ms(row: Request, logged: Time | None, zone: tzinfo = UTC) -> float | None:
    """Return the time from a row's start to a later moment, if both are known and in order."""
    if not logged or row.started_at is None:
        return None
    try:
        moment = microseconds(logged, zone)
    except (ValueError, OverflowError):
        return None
    return (moment - row.started_at) / 1000 if row.started_at <= moment <= LATEST else None
