"""What one run read, applied to a state of the store."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import duckdb
from msgspec.structs import asdict, replace

from ..config import Config
from ..errors import CachetallyError
from ..locations import is_remote
from ..store import Snapshot, ledger
from ..store.engine import open_duckdb
from ..store.manifest import Run
from ..store.occurrences import number_repeats
from ..store.rejects import update_rejects
from ..store.requests import RequestUpdate
from ..store.writer import Writer
from .ingest_summary import IngestSummary
from .staged import Staged
from .survey import Survey, mapping_hash

RUNS_KEPT = 400


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Report a lack of disk or memory alike, whichever library meets it."""
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(str(error).splitlines()[0]) from error


class Delivery:
    """Applying it again, after another writer's commit, reads no log a second time."""

    summary: IngestSummary

    def __init__(
        self, paths: Sequence[str], survey: Survey, staged: Staged, writer: Writer, config: Config
    ) -> None:
        self.searched = tuple(path.rstrip("/") + "/" for path in paths if is_remote(path))
        self.survey = survey
        self.staged = staged
        self.writer = writer
        self.config = config
        self.errors = staged.errors
        if len(self.errors) == len(survey.changed) and not survey.unchanged:
            source, error = next(iter(self.errors.items()))
            raise CachetallyError(f"Could not read {source}: {error}")
        self.entries = self._ledger_entries()
        with _as_os_errors():
            number_repeats(staged.requests, writer.staging, config)

    def apply(self, before: Snapshot) -> Snapshot:
        with _as_os_errors():
            after, pruned = self._write_files(before)
        self.summary = self._summarise(after, after.rows - before.rows, pruned)
        run = Run(**asdict(self.summary.tally), finished_at=datetime.now(UTC).replace(tzinfo=None))
        return replace(after, runs=[*before.runs, run][-RUNS_KEPT:])

    def _write_files(self, before: Snapshot) -> tuple[Snapshot, int]:
        """Return the new state, and how many requests were left out as pruned."""
        store, staging = self.writer.store, self.writer.staging
        with open_duckdb(self.config, spill_in=staging) as connection:
            update = RequestUpdate(connection, store, before, staging)
            update.add(self.staged.requests, self._is_outdated, self.survey.misread)
            reject_files = update_rejects(
                connection,
                store,
                before,
                self.staged.rejects,
                self.errors,
                self.entries,
                self._is_outdated,
            )
        pages = ledger.record(store, before, self.entries)
        after = replace(before, request_files=update.files, reject_files=reject_files, ledger=pages)
        return after, update.pruned_rows

    def _is_outdated(self, source: str) -> bool:
        """Say whether a log has changed or gone since earlier runs read it."""
        if source in self.entries or source in self.survey.unchanged:
            return source in self.entries
        return source.startswith(self.searched) if is_remote(source) else not os.path.exists(source)

    def _ledger_entries(self) -> dict[str, ledger.Entry]:
        with_requests, recognised = set(self.staged.with_requests), set(self.staged.recognised)
        mapping, id_path = mapping_hash(self.config), self.config.mapping.fields.get("request_id")
        return {
            source: ledger.Entry(
                None if source in self.errors else version,
                mapping,
                id_path,
                source in with_requests,
                source in recognised,
            )
            for source, _, version in self.survey.changed
        }

    def _summarise(self, after: Snapshot, added: int, pruned: int) -> IngestSummary:
        summary = self.survey.summary(after)
        summary.unrecognised += [name for name, at in self.entries.items() if not at.is_recognised]
        summary.unreadable = self.errors
        summary.rejects_by_source = self.staged.rejects_by_source
        summary.flags = self.staged.flagged
        tally = summary.tally
        tally.unrecognised_files = len(summary.unrecognised)
        tally.unreadable_files = len(self.errors)
        tally.added = max(added, 0)
        tally.records = self.staged.records
        tally.merged = self.staged.calls - tally.added - pruned
        tally.skip_reasons = dict(self.staged.skipped)
        if pruned:
            tally.skip_reasons[f"before {after.pruned_before}, which was pruned"] = pruned
        tally.skipped = sum(tally.skip_reasons.values())
        tally.rejected = self.staged.rejects_by_source.total()
        tally.new_records, tally.new_rejected = tally.records, tally.rejected
        return summary
