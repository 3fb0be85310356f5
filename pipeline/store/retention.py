"""Retention: drops whole days, for good."""

from datetime import date, timedelta

from msgspec.structs import replace

from . import GRACE_SECONDS, Snapshot, Store
from .manifest import RequestFile
from .writer import SHELVES, writing


def prune(store: Store, before: date, at_once: bool = False) -> list[RequestFile]:
    """Drop the UTC days before a date, and return their files. Untimed requests stay.

    The files are deleted by the first run after the grace period, unless `at_once`.
    """
    dropped: list[RequestFile] = []

    def drop_days(snapshot: Snapshot) -> Snapshot:
        dropped[:] = files_before(snapshot, before)
        if not dropped:
            return snapshot
        # Only as far as was really dropped: a date in the future must not bar the logs to come.
        first_kept = date.fromisoformat(max(file.day for file in dropped)) + timedelta(days=1)
        return replace(
            snapshot,
            request_files=[file for file in snapshot.request_files if file not in dropped],
            pruned_before=first_kept.isoformat(),
        )

    store.snapshot()  # a mistyped --store must not create one
    with writing(store) as writer:
        writer.commit(drop_days, 0 if at_once else GRACE_SECONDS)
        if at_once:
            for shelf in SHELVES:
                store.sweep_cache(set(), shelf, grace_seconds=0)
    return dropped


def files_before(snapshot: Snapshot, before: date) -> list[RequestFile]:
    return [file for file in snapshot.request_files if file.day < before.isoformat()]
