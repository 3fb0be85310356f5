"""Adds staged requests to a state, rewriting only the files that must change."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..memo import Memo
from ..progress import progress
from . import Snapshot, Store
from .day_files import checksums, describe_files, logs_in, read_file, write_file
from .id_index import files_with_copies
from .identity import FindOldLogs, Identity, OldLog
from .manifest import UNTIMED, RequestFile, by_day
from .merge import merge_copies
from .staging import Chunk, stage_admitted, with_column

# A day takes another file past FILE_ROWS, and a small file is folded into the day's next one. So
# a run's work is bounded by what it brings, and a day never has many files.
FILE_ROWS = 1_000_000
SMALL_FILE_ROWS = 100_000
OPEN_CHUNK_BYTES = 128 << 20
WRITER_THREADS = min(4, os.cpu_count() or 1)


@dataclass
class Draft:
    """What one new file will hold."""

    day: str
    rows: int = 0
    chunks: list[Chunk] = field(default_factory=list)
    small_files: list[RequestFile] = field(default_factory=list)


class RequestUpdate:
    """One attempt to add staged requests to a state."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        store: Store,
        snapshot: Snapshot,
        staging: Path,
    ) -> None:
        self.connection = connection
        self.store = store
        self.staging = staging
        self.snapshot = snapshot
        self.files = list(snapshot.request_files)
        self.span_files = snapshot.span_files
        # New rows that were left out, by reason, and how many stored ones were.
        self.skipped: Counter[str] = Counter()
        self.withdrawn = 0
        self.editions: list[tuple[int, int]] = []
        self.has_known_calls = False
        self._taken_out: list[RequestFile] = []
        # By chunk, which of its rows were left out or went into a merged row.
        self._is_gone: dict[Path, pa.Array] = {}
        self._open_chunks: Memo[Path, pa.Table] = Memo(capacity=OPEN_CHUNK_BYTES)

    def add(self, chunks: list[Chunk], spans: list[Chunk], find_old_logs: FindOldLogs) -> None:
        """Write the new files and bring `files` up to date."""
        chunks = [chunk for chunk in chunks if chunk.rows]
        if not chunks and not spans:
            return
        days = sorted({day for chunk in chunks for day in chunk.days})
        with closing(Identity(self.store, self.snapshot, self.staging)) as identity:
            identity.add_new(chunks)
            if spans:
                self.span_files = identity.add_spans(spans, days)
            files = files_with_copies(identity.connection, self.store, self.files, days)
            files, old_logs = self._with_old_editions(files, days, find_old_logs)
            stored = self._restage(files)
            identity.settle(stored, old_logs)
            for chunk, rows in identity.dropped():
                self._take(chunk, rows["position"])
            paths = {chunk.path for chunk in stored}
            outdated = [log.source for log in old_logs if log.is_outdated]
            merged = [self._merge(batch, paths, outdated) for batch in identity.copies()]
            self.skipped = identity.skipped(are_stored=False)
            self.withdrawn = identity.skipped(are_stored=True).total()
            self.editions, self.has_known_calls = identity.editions(), identity.has_known_calls()
        drafts = self._plan(stored + chunks + merged)
        written = []
        with (
            ThreadPoolExecutor(WRITER_THREADS) as threads,
            progress("Writing the store", sum(draft.rows for draft in drafts)) as advance,
        ):
            for draft, (name, filled) in zip(drafts, threads.map(self._write, drafts), strict=True):
                written.append((draft.day, name, filled))
                advance(draft.rows)
        self._put_in(describe_files(self.connection, self.store, written))

    def applied(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, request_files=self.files, span_files=self.span_files)

    def _put_in(self, new_files: list[RequestFile]) -> None:
        """A day that came out as it was keeps its files, and so whatever was derived from them."""
        old, new = by_day(self._taken_out), by_day(new_files)
        same_size = [day for day in new if day in old and old[day].rows == new[day].rows]
        compared = [file for day in same_size for file in old[day].parts + new[day].parts]
        sums = checksums(self.connection, self.store, compared)
        for day in same_size:
            if sum(sums[name] for name in old[day].files) == sum(
                sums[name] for name in new[day].files
            ):
                new[day] = old[day]
        self.files += [file for day in new.values() for file in day.parts]
        self.files.sort(key=lambda file: (file.day, file.name))

    def _remove(self, file: RequestFile) -> None:
        self.files.remove(file)
        self._taken_out.append(file)

    def _with_old_editions(
        self, files: list[RequestFile], days: list[str], find_old_logs: FindOldLogs
    ) -> tuple[list[RequestFile], list[OldLog]]:
        """Add the files in which a call of the run may stand under another id."""
        nearby = [file for file in self.files if file.day in (*days, UNTIMED) and file not in files]
        logs = logs_in(self.connection, self.store, files + nearby)
        with_copies = set().union(*logs[: len(files)])
        wanted = {
            (log.source, log.mapping): log
            for log in find_old_logs(set().union(*logs))
            if (log.source, log.mapping) in with_copies or log.is_read_again or log.is_misread
        }
        held = zip(nearby, logs[len(files) :], strict=True)
        return files + [file for file, pairs in held if pairs & wanted.keys()], [*wanted.values()]

    def _restage(self, files: list[RequestFile]) -> list[Chunk]:
        """Turn stored files back into chunks."""
        chunks = []
        for file in files:
            self._remove(file)
            chunks += [stage_admitted(rows, self.staging) for rows in read_file(self.store, file)]
        return chunks

    def _take(self, chunk: Chunk, positions: pa.ChunkedArray) -> None:
        is_gone = pc.inverse_permutation(positions, max_index=chunk.rows - 1).is_valid()
        self._is_gone[chunk.path] = pc.or_(is_gone, self._is_gone.get(chunk.path, False))

    def _merge(
        self, batch: list[tuple[Chunk, pa.Table]], stored: set[Path], outdated: list[str]
    ) -> Chunk:
        tables = []
        for chunk, rows in batch:
            table = with_column(chunk.read(rows["position"]), "request_id", rows["call_id"])
            is_stored = pa.repeat(chunk.path in stored, len(table))
            tables.append(table.append_column("is_stored", is_stored))
            self._take(chunk, rows["position"])
        copies = pa.concat_tables(tables, promote_options="default")
        return stage_admitted(merge_copies(self.connection, copies, outdated), self.staging)

    def _plan(self, chunks: list[Chunk]) -> list[Draft]:
        planned: defaultdict[str, list[Draft]] = defaultdict(list)
        for chunk in chunks:
            for day, positions in chunk.days.items():
                is_gone = self._gone_among(chunk, positions)
                rows = len(positions) - (0 if is_gone is None else pc.sum(is_gone).as_py())
                if rows and day < (pruned_before := self.snapshot.pruned_before or ""):
                    self.skipped[f"before {pruned_before}, which was pruned"] += rows
                elif rows:
                    drafts = planned[day]
                    if not drafts or drafts[-1].rows >= FILE_ROWS:
                        drafts.append(Draft(day))
                    drafts[-1].chunks.append(chunk)
                    drafts[-1].rows += rows
        for file in list(self.files):
            if file.day in planned and file.rows < SMALL_FILE_ROWS:
                self._remove(file)
                planned[file.day][-1].small_files.append(file)
        return [draft for drafts in planned.values() for draft in drafts]

    def _write(self, draft: Draft) -> tuple[str, list[str]]:
        return write_file(self.store, draft.day, self._tables(draft))

    def _tables(self, draft: Draft) -> Iterator[pa.Table]:
        for file in draft.small_files:
            yield from read_file(self.store, file)
        for chunk in draft.chunks:
            positions = chunk.days[draft.day]
            table = self._whole(chunk).slice(positions.start, len(positions))
            is_gone = self._gone_among(chunk, positions)
            yield table if is_gone is None else table.filter(pc.invert(is_gone))

    def _whole(self, chunk: Chunk) -> pa.Table:
        """Return a chunk's rows. One that spans many days stays open from each to the next."""
        table = self._open_chunks.get(chunk.path)
        if table is None:
            table = self._open_chunks.remember(chunk.path, chunk.read(), chunk.path.stat().st_size)
        return table

    def _gone_among(self, chunk: Chunk, positions: range) -> pa.Array | None:
        is_gone = self._is_gone.get(chunk.path)
        return None if is_gone is None else is_gone.slice(positions.start, len(positions))
