"""Retention: drops whole days, for good."""

from datetime import date

from msgspec.structs import replace

from . import SHELVES, TABLES, Snapshot, Store, new_name
from .engine import as_patterns, open_lean_duckdb
from .manifest import RequestFile, days_after
from .writer import writing

# MD5, since this outlives any version of DuckDB and its own hash does not.
KEEP_HASHES = """
copy (select md5_number_lower(request_id) as id_hash from read_parquet($paths)) to $target
(format parquet, compression uncompressed, dictionary_size_limit 0)
"""


def prune(store: Store, before: date, at_once: bool = False) -> list[RequestFile]:
    """Drop the UTC days before a date, and return their files. Untimed requests stay.

    The files are deleted by the first run after the grace period, unless `at_once`.
    """
    dropped: list[RequestFile] = []

    def drop_days(snapshot: Snapshot) -> Snapshot:
        dropped[:] = files_before(snapshot, before)
        if snapshot.bills:
            from .bill_files import without_bills_before

            snapshot = without_bills_before(store, snapshot, before.isoformat())
        if not dropped:
            return snapshot
        # Only as far as was really dropped: a date in the future must not bar the logs to come.
        first_kept = days_after(max(file.day for file in dropped), 1)
        hashes = new_name("pruned", "parquet")
        paths = as_patterns(store.fetch(file.name for file in dropped))
        with open_lean_duckdb(store.config, writer.staging) as connection:
            store.put(
                hashes,
                lambda draft: connection.execute(
                    KEEP_HASHES, {"paths": paths, "target": str(draft)}
                ),
            )
        return replace(
            snapshot,
            request_files=[file for file in snapshot.request_files if file not in dropped],
            span_files={
                name: day for name, day in snapshot.span_files.items() if day >= first_kept
            },
            pruned_before=first_kept,
            pruned_files=[*snapshot.pruned_files, hashes],
        )

    store.snapshot()  # a mistyped --store must not create one
    with writing(store) as writer:
        writer.commit(drop_days, at_once)
        for shelf in SHELVES if at_once else ():
            store.sweep_cache(set(), shelf, grace_seconds=0)
        store.sweep_cache(set(), TABLES)
    return dropped


def files_before(snapshot: Snapshot, before: date) -> list[RequestFile]:
    return [file for file in snapshot.request_files if file.day < before.isoformat()]
