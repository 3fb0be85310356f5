"""Brings a store of format version 1 up to date, in one commit like any other."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from ..ingest.labels import safe_source, without_credentials
from ..locations import list_names
from ..progress import progress
from ..schema import Reject, Request, arrow_schema
from . import Snapshot, Store, ledger, new_name
from .day_files import read_file, write_file
from .door import admit
from .manifest import FORMAT_VERSION, VERSION_1_MAPPING
from .staging import repeated, with_column

# What version 1 wrote and its manifest does not name. Any of it may hold text that is now cleaned.
LEFTOVERS = {
    "requests": r"day=[\w-]+/[0-9a-f]{24}\.parquet",
    "rejects": r"[0-9a-f]{24}\.parquet",
    "derived": r"[a-z_]+-[0-9a-f]{24}\.parquet",
    "tables": r"(?:usage|copies)-[0-9a-f]{32}\.parquet|rates-[0-9a-f]{32}\.json",
    "ids": r"[0-9a-f]{24}-\d+\.\d+\.\d+\.parquet",
    "staging": r"[0-9a-f]{24}\.arrow",
}


def migrated(store: Store, snapshot: Snapshot) -> Snapshot:
    """Return the state with every file written anew, through the door and with today's columns."""
    if snapshot.format_version == FORMAT_VERSION:
        return snapshot
    request_files = []
    with progress("Upgrading the store", snapshot.rows) as advance:
        for file in snapshot.request_files:
            tables = map(_upgraded, read_file(store, file))
            request_files.append(write_file(store, file.day, tables))
            advance(file.rows)
    entries = {
        safe_source(source): replace(entry, mapping_hash=VERSION_1_MAPPING)
        for page in snapshot.ledger
        for source, entry in ledger.read_page(store, page).items()
    }
    leftovers = [
        f"{folder}/{name}"
        for folder, pattern in LEFTOVERS.items()
        for name in list_names(store.address(folder), store.config)
        if re.fullmatch(pattern, name)
    ]
    return replace(
        snapshot,
        format_version=FORMAT_VERSION,
        request_files=request_files,
        reject_files=[_cleaned_rejects(store, name) for name in snapshot.reject_files],
        ledger=ledger.record(store, Snapshot(FORMAT_VERSION), entries),
        runs=[
            replace(
                run, skip_reasons={without_credentials(k): n for k, n in run.skip_reasons.items()}
            )
            for run in snapshot.runs
        ],
        superseded=snapshot.superseded | dict.fromkeys(leftovers, 0.0),
    )


def _upgraded(rows: pa.Table) -> pa.Table:
    rows = admit(rows).append_column("mapping", repeated(VERSION_1_MAPPING, len(rows)))
    if "prompt" in rows.column_names:
        prompts = rows["prompt"].cast(arrow_schema(Request).field("prompt").type)
        rows = with_column(rows, "prompt", prompts)
    return rows


def _cleaned_rejects(store: Store, old_name: str) -> str:
    [path] = store.fetch([old_name])
    with pq.ParquetFile(path) as parquet:
        rejects = admit(parquet.read()).cast(arrow_schema(Reject))
    name = new_name("rejects", "parquet")
    store.put(name, lambda draft: pq.write_table(rejects, draft, compression="zstd"))
    return name
