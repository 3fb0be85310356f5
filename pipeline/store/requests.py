"""Adds staged requests to a state, rewriting only the files that must change."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ..memo import Memo
from ..progress import progress
from . import Snapshot, Store
from .copies import CopyFinder
from .day_files import checksums, describe_files, read_file, write_file
from .manifest import RequestFile, by_day
from .merge import merge_copies
from .staging import Chunk, stage_requests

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
        self.pruned_before = snapshot.pruned_before or ""
        self.files = list(snapshot.request_files)
        self.pruned_rows = 0
        self._taken_out: list[RequestFile] = []
        # By chunk, which of its rows went into a merged row.
        self._is_merged: dict[Path, pa.Array] = {}
        self._open_chunks: Memo[Path, pa.Table] = Memo(capacity=OPEN_CHUNK_BYTES)

    def add(
        self, chunks: list[Chunk], is_outdated: Callable[[str], bool], misread: Collection[str]
    ) -> None:
        """Write the new files and bring `files` up to date. `merge_copies` explains the rest."""
        if not chunks:
            return
        with closing(CopyFinder(self.store, self.staging)) as finder:
            finder.add(chunks)
            finder.add(self._restage(finder.files_with_copies(self.files)))
            merged = [self._merge(group, is_outdated, misread) for group in finder.groups()]
        drafts = self._plan(finder.chunks + merged)
        written = []
        with (
            ThreadPoolExecutor(WRITER_THREADS) as threads,
            progress("Writing the store", sum(draft.rows for draft in drafts)) as advance,
        ):
            for draft, (name, filled) in zip(drafts, threads.map(self._write, drafts), strict=True):
                written.append((draft.day, name, filled))
                advance(draft.rows)
        self._put_in(describe_files(self.connection, self.store, written))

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

    def _restage(self, files: list[RequestFile]) -> list[Chunk]:
        """Turn stored files back into chunks."""
        chunks = []
        for file in files:
            self._remove(file)
            chunks += [stage_requests(rows, self.staging) for rows in read_file(self.store, file)]
        for chunk in chunks:
            chunk.is_stored = True
        return chunks

    def _merge(
        self,
        group: list[tuple[Chunk, pa.Array]],
        is_outdated: Callable[[str], bool],
        misread: Collection[str],
    ) -> Chunk:
        tables = []
        stored_sources = set()
        for chunk, positions in group:
            table = chunk.read(positions)
            tables.append(table.append_column("is_stored", pa.repeat(chunk.is_stored, len(table))))
            if chunk.is_stored:
                stored_sources.update(table["source"].unique().to_pylist())
            is_merged = pc.inverse_permutation(positions, max_index=chunk.rows - 1).is_valid()
            self._is_merged[chunk.path] = pc.or_(is_merged, self._is_merged.get(chunk.path, False))
        copies = pa.concat_tables(tables, promote_options="default")
        outdated = list(filter(is_outdated, stored_sources))
        merged = merge_copies(self.connection, copies, outdated, stored_sources & set(misread))
        return stage_requests(merged, self.staging)

    def _plan(self, chunks: list[Chunk]) -> list[Draft]:
        planned: defaultdict[str, list[Draft]] = defaultdict(list)
        for chunk in chunks:
            for day, positions in chunk.days.items():
                is_merged = self._merged_among(chunk, positions)
                rows = len(positions) - (0 if is_merged is None else is_merged.true_count)
                if day < self.pruned_before:
                    self.pruned_rows += rows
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
            is_merged = self._merged_among(chunk, positions)
            yield table if is_merged is None else table.filter(pc.invert(is_merged))

    def _whole(self, chunk: Chunk) -> pa.Table:
        """Return a chunk's rows. One that spans many days stays open from each to the next."""
        table = self._open_chunks.get(chunk.path)
        if table is None:
            table = self._open_chunks.remember(chunk.path, chunk.read(), chunk.path.stat().st_size)
        return table

    def _merged_among(self, chunk: Chunk, positions: range) -> pa.Array | None:
        is_merged = self._is_merged.get(chunk.path)
        return None if is_merged is None else is_merged.slice(positions.start, len(positions))
