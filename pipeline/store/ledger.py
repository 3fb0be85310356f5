"""The record of which logs have been read.

It is kept apart from the manifest, sorted by source and cut into pages, so that queries never load
it and a run loads and rewrites only the pages near its own files.
"""

from bisect import bisect_right
from collections.abc import Iterable

import msgspec

from . import DamagedFileError, Snapshot, Store, new_name
from .manifest import LedgerPage

PAGE_ENTRIES = 10_000


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How one log was last read."""

    version: str | None
    mapping_hash: str | None
    id_path: str | None
    has_requests: bool
    is_recognised: bool
    # The line of its last request.
    last_line: int | None = None


def look_up(store: Store, snapshot: Snapshot, sources: Iterable[str]) -> dict[str, Entry]:
    """Return the entries of those sources that have one."""
    found = {}
    for page, wanted in _by_page(snapshot, sources).items():
        entries = read_page(store, page)
        found.update({source: entries[source] for source in wanted if source in entries})
    return found


def record(store: Store, snapshot: Snapshot, entries: dict[str, Entry]) -> list[LedgerPage]:
    """Return the ledger's pages with these entries added or replaced."""
    pages = set(snapshot.ledger)
    for page, sources in _by_page(snapshot, entries).items():
        pages.discard(page)
        merged = read_page(store, page) | {source: entries[source] for source in sources}
        ordered = sorted(merged)
        # Equal parts, since a split that left one part full would soon be split again.
        parts = -(-len(ordered) // PAGE_ENTRIES)
        size = -(-len(ordered) // parts)
        for start in range(0, len(ordered), size):
            part = {source: merged[source] for source in ordered[start : start + size]}
            pages.add(_write_page(store, part))
    return sorted(pages, key=lambda page: page.first)


def _by_page(snapshot: Snapshot, sources: Iterable[str]) -> dict[LedgerPage | None, list[str]]:
    pages: list[LedgerPage | None] = [*snapshot.ledger] or [None]
    starts = [page.first for page in snapshot.ledger[1:]]
    groups: dict[int, list[str]] = {}
    for source in sources:
        groups.setdefault(bisect_right(starts, source), []).append(source)
    return {pages[index]: group for index, group in groups.items()}


def read_page(store: Store, page: LedgerPage | None) -> dict[str, Entry]:
    """Return a page's entries. If it is damaged there are none, and its logs are read again."""
    try:
        paths = store.fetch([page.name] if page else [])
        return msgspec.json.decode(paths[0].read_bytes(), type=dict[str, Entry]) if paths else {}
    except (DamagedFileError, msgspec.DecodeError):
        return {}


def _write_page(store: Store, entries: dict[str, Entry]) -> LedgerPage:
    name = new_name("ledger", "json")
    store.put(name, lambda draft: draft.write_bytes(msgspec.json.encode(entries)))
    return LedgerPage(name, next(iter(entries)))
