"""Keeps reports' lines in the store, where a restated period replaces the old one."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import asdict, replace

from ..bills.line import ONE_DAY, BillLine, midnight
from ..locations import is_remote
from ..parameters import value
from ..schema import PriceKey
from . import Snapshot, Store, new_name
from .manifest import BillFile

# AWS delivers a large export as name-00001.csv.gz, name-00002.csv.gz and so on.
PART_NUMBER = re.compile(r"[-_](?:part[-_]?\d+|0\d{4})(?=\.[^/]*$)")
AMOUNTS = ("tokens", "usd", "list_usd")
ARROW_TYPES = {
    datetime: pa.timestamp("us"),
    bool: pa.bool_(),
    int | None: pa.int64(),
    float | None: pa.float64(),
}
SCHEMA = pa.schema(
    (field.name, ARROW_TYPES.get(field.type, pa.string()))
    for field in msgspec.structs.fields(BillLine)
)

# Lines by provider, report and UTC day.
Days = dict[tuple[str, str | None, datetime], list[BillLine]]


def with_bills(
    store: Store, snapshot: Snapshot, read: Mapping[str, list[BillLine]]
) -> tuple[Snapshot, list[str]]:
    """Return the state with the reports that one run read, and those that dispute another.

    The newest file wins, in any run.
    """
    stored = _stored_lines(store, snapshot)
    days = _by_day(stored)
    now = time.time()
    written_at = {source: min(_written_at(source, store) or now, now) for source in read}
    exports = defaultdict(list)
    for source in sorted(read, key=lambda source: (written_at[source], source)):
        exports[PART_NUMBER.sub("", source)].append(source)
    disputing = []
    for name, sources in exports.items():
        parts = (_as_stored(read[source], source, written_at[source]) for source in sources)
        lines = [line for part in parts for line in part]
        lines += _other_parts(name, sources, stored, store)
        if _restate(days, lines, store.config.bills.max_drift):
            disputing += sources
    lines = [line for day in days.values() for line in day]
    return _written(store, snapshot, lines, snapshot.pruned_before), disputing


def without_bills_before(store: Store, snapshot: Snapshot, day: str) -> Snapshot:
    if not snapshot.bills or str(snapshot.bills.first_at.date()) >= day:
        return snapshot
    return _written(store, snapshot, _stored_lines(store, snapshot), day)


def _written_at(source: str, store: Store) -> float | None:
    """Return when a file was last written. A feed, a pipe or a file that has gone has no time."""
    if is_remote(source):
        from .. import s3

        found = s3.find_object(source, store.config.s3)
        return found.modified_at if found else None
    return os.path.getmtime(source) if os.path.isfile(source) else None


def _as_stored(lines: list[BillLine], source: str, written_at: float) -> Iterator[BillLine]:
    """Yield a file's lines, summed, with a line of no kind for each period that it covers."""
    reports = {(line.provider, line.report) for line in lines if line.report}
    periods: dict[BillLine, list[BillLine]] = defaultdict(list)
    for line in lines:
        for provider, report in reports:
            if line.provider == provider and line.report in (None, report):
                period = BillLine(line.format, provider, report, line.started_at, line.ended_at)
                if line.kind:
                    periods[period].append(line)
                elif line.report and line.format != "aws":
                    periods[period] = []  # the file holds a later reply for the same period
                else:
                    periods.setdefault(period, [])
    as_of = datetime.fromtimestamp(written_at, UTC).replace(tzinfo=None)
    for period, found in periods.items():
        lag = timedelta(hours=value("aws_lag_hours" if period.format == "aws" else "api_lag_hours"))
        is_partial = midnight(period.started_at) <= as_of < period.ended_at + lag
        for line in (period, *_summed(found)):
            yield replace(line, source=source, is_partial=is_partial, written_at=written_at)


def _summed(lines: Iterable[BillLine]) -> Iterator[BillLine]:
    groups = defaultdict(list)
    for line in lines:
        if line.tokens or line.usd:
            groups[replace(line, tokens=None, usd=None, list_usd=None)].append(line)
    for key, group in groups.items():
        amounts = {name: [getattr(line, name) for line in group] for name in AMOUNTS}
        yield replace(
            key, **{name: sum(each) for name, each in amounts.items() if None not in each}
        )


def _other_parts(
    name: str, sources: list[str], stored: list[BillLine], store: Store
) -> list[BillLine]:
    """Return the lines of an export's parts that earlier runs read, and that are still there."""
    others = {line.source for line in stored}.difference(sources)
    parts = {
        source
        for source in others
        if PART_NUMBER.sub("", source) == name and _written_at(source, store)
    }
    return [line for line in stored if line.source in parts]


def _restate(days: Days, lines: list[BillLine], max_drift: float) -> bool:
    """Put an export's lines in the place of those for the same periods and accounts.

    Return whether it disputes a day that had ended. No report names its organisation, so that is
    the only sign that it may be another's.
    """
    charges = [line for line in lines if line.kind]
    if not charges:
        return False
    format, sources = lines[0].format, {line.source for line in lines}
    accounts = {(line.format, line.account) for line in charges}
    # The formats in which every charge of the export names its account.
    by_account = {each for each, _ in accounts if (each, None) not in accounts}
    written_at = max(line.written_at or 0 for line in lines)

    def is_rival(old: BillLine) -> bool:
        is_named = old.account and old.format in by_account and old.source not in sources
        return not is_named or (old.format, old.account) in accounts

    def is_newer(old: BillLine) -> bool:
        return old.source not in sources and (old.written_at or 0) > written_at

    if format == "aws":  # each delivery restates its whole month
        months = {line.started_at.replace(day=1) for line in charges}
        for (provider, _, day), old in days.items():
            if provider == "bedrock" and day.replace(day=1) in months:
                old[:] = [line for line in old if is_newer(line) or not is_rival(line)]
    has_dispute = False
    for key, new in _by_day(_without_holes(lines)).items():
        old = days.setdefault(key, [])
        periods = {(line.started_at, line.ended_at) for line in new}
        overlaps = {line: _overlap(line, periods) for line in old if is_rival(line)}
        rivals = [line for line in old if overlaps.get(line)]
        # Some hours of a day, or a day that was still going on, cannot stand for the whole of it.
        if any(
            overlaps[line] < line.ended_at - line.started_at
            or (new[0].is_partial and not line.is_partial and line.source not in sources)
            for line in rivals
        ):
            continue
        winners = rivals if any(map(is_newer, rivals)) else new
        if format != "aws" and _disagree(rivals, new, max_drift):
            winners, has_dispute = [replace(line, is_disputed=True) for line in winners], True
        old[:] = [line for line in old if not overlaps.get(line)] + winners
    return has_dispute


def _disagree(old: list[BillLine], new: list[BillLine], max_drift: float) -> bool:
    """Say whether two reports give other totals for the same finished hours."""
    if not old or _span(old) != _span(new) or any(line.is_partial for line in old + new):
        return False
    before, after = (
        sum((line.usd if line.report == "cost" else line.tokens) or 0 for line in side)
        for side in (old, new)
    )
    return before > 0 and abs(after - before) > max_drift * before


def _span(lines: list[BillLine]) -> tuple[datetime, datetime]:
    return min(line.started_at for line in lines), max(line.ended_at for line in lines)


def _overlap(line: BillLine, periods: set[tuple[datetime, datetime]]) -> timedelta:
    spans = (min(end, line.ended_at) - max(start, line.started_at) for start, end in periods)
    return sum((span for span in spans if span > timedelta()), timedelta())


def _without_holes(lines: list[BillLine]) -> Iterator[BillLine]:
    """Add the days that a table skips between its first and its last: nothing was billed then."""
    yield from lines
    first = min(lines, key=lambda line: line.started_at)
    if not first.format.endswith("_api"):
        days = {line.started_at for line in lines}
        for day in (first.started_at + ONE_DAY * n for n in range((max(days) - min(days)).days)):
            if day not in days:
                period = BillLine(first.format, first.provider, first.report, day, day + ONE_DAY)
                yield replace(period, source=first.source)


def _by_day(lines: Iterable[BillLine]) -> Days:
    days: Days = {}
    for line in lines:
        days.setdefault((line.provider, line.report, midnight(line.started_at)), []).append(line)
    return days


def _stored_lines(store: Store, snapshot: Snapshot) -> list[BillLine]:
    if not snapshot.bills:
        return []
    [path] = store.fetch([snapshot.bills.name])
    with pq.ParquetFile(path) as file:
        return [BillLine(**row) for row in file.read().to_pylist()]


def _written(
    store: Store, snapshot: Snapshot, lines: list[BillLine], since: str | None
) -> Snapshot:
    lines = [line for line in lines if str(line.started_at.date()) >= (since or "")]
    charges = [line for line in lines if line.kind]
    if not charges:
        return replace(snapshot, bills=None)
    table = pa.Table.from_pylist(list(map(asdict, lines)), SCHEMA)
    name = new_name("bills", "parquet")
    store.put(name, lambda draft: pq.write_table(table, draft, compression="zstd"))
    keys = {PriceKey(line.provider, line.model, line.geo, line.tier) for line in charges}
    first_at, end = _span(charges)
    last_at = end - timedelta.resolution
    return replace(snapshot, bills=BillFile(name, first_at, last_at, sorted(keys, key=str)))
