"""Which requests the views cover: a window of time, and any workloads, teams or models."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from .config import find_zone
from .errors import CachetallyError

ONE_DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class Selection:
    """The command line's options as typed. Without `since`, `last_days` keeps the newest data."""

    since: str | None = None
    until: str | None = None
    timezone: str | None = None
    workloads: Sequence[str] = ()
    providers: Sequence[str] = ()
    models: Sequence[str] = ()
    last_days: int | None = None
    teams: Sequence[str] = ()
    month: str | None = None
    untimed: bool = False

    @property
    def is_filtered(self) -> bool:
        return bool(self.workloads or self.providers or self.models or self.teams)


@dataclass(frozen=True)
class Window:
    """A half-open span of naive UTC times, as the store holds them. None is no bound."""

    timezone: str
    since: datetime.datetime | None
    until: datetime.datetime | None
    has_untimed: bool

    def touches(self, first_at: datetime.datetime, last_at: datetime.datetime) -> bool:
        return (not self.since or last_at >= self.since) and (
            not self.until or first_at < self.until
        )


def resolve_window(
    selection: Selection, default_timezone: str, last_times: Sequence[datetime.datetime]
) -> Window:
    """Return the window that a selection means, given the last time in each stored day."""
    timezone = selection.timezone or default_timezone
    zone = _zone(timezone)
    since = parse_moment(selection.since, timezone) if selection.since else None
    until = parse_moment(selection.until, timezone, is_end=True) if selection.until else None
    if selection.month:
        if since or until:
            raise CachetallyError("Give either --month, or --since and --until.")
        since, until = _month(selection.month, timezone)
    if since and until and since >= until:
        raise CachetallyError(f"--since {selection.since} is not before --until {selection.until}")
    # A request with no time cannot be shown to lie within bounds that the user chose.
    has_untimed = selection.untimed or not (since or until)
    if selection.last_days and last_times and not since:
        newest = max(last_times)
        if until:
            newest = min(newest, until - datetime.timedelta.resolution)
        last_day = newest.replace(tzinfo=datetime.UTC).astimezone(zone).date()
        since = parse_moment(str(last_day - (selection.last_days - 1) * ONE_DAY), timezone)
    return Window(timezone, since, until, has_untimed)


def _month(text: str, timezone: str) -> tuple[datetime.datetime, datetime.datetime]:
    try:
        first = datetime.date.fromisoformat(f"{text}-01")
        following = (first + 31 * ONE_DAY).replace(day=1)
    except (ValueError, OverflowError):
        raise CachetallyError(f"'{text}' is not a month. Write it like 2026-12.") from None
    return parse_moment(str(first), timezone), parse_moment(str(following), timezone)


def parse_moment(text: str, timezone: str, *, is_end: bool = False) -> datetime.datetime:
    """Return an ISO date or time as naive UTC. A date means its start, or with `is_end` its end."""
    zone = _zone(timezone)
    try:
        moment = datetime.datetime.fromisoformat(text)
        if is_end and len(text) <= len("2026-11-30"):
            moment += ONE_DAY
        moment = moment.replace(tzinfo=moment.tzinfo or zone)
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise CachetallyError(
            f"'{text}' is not a date. Write it like 2026-11-30 or 2026-11-30T14:00."
        ) from None


def utc_offsets(
    timezone: str, first_at: datetime.datetime, last_at: datetime.datetime
) -> list[tuple[datetime.datetime, int]]:
    """Return a zone's offsets in microseconds around a span, each with the UTC time it ends at."""
    zone = _zone(timezone)

    def offset(moment: datetime.datetime) -> int:
        local = moment.replace(tzinfo=datetime.UTC).astimezone(zone).replace(tzinfo=None)
        return (local - moment) // datetime.timedelta.resolution

    offsets = []
    day = datetime.datetime.combine(first_at.date(), datetime.time()) - ONE_DAY
    while day <= last_at + ONE_DAY:
        if offset(day + ONE_DAY) != offset(day):
            minutes = (day + datetime.timedelta(minutes=minute) for minute in range(1441))
            offsets.append((next(at for at in minutes if offset(at) != offset(day)), offset(day)))
        day += ONE_DAY
    return [*offsets, (day, offset(day))]


def _zone(name: str) -> datetime.tzinfo:
    try:
        return find_zone(name)
    except ValueError as error:
        raise CachetallyError(str(error)) from None
