"""Decides which staged rows are one call, which stored rows they replace, and which are none.

The rules are the steps in sql/store. Only the rows that a rule could touch go through them.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from .. import parameters
from ..schema import Request, arrow_schema
from . import Snapshot, Store, new_name
from .engine import as_patterns, open_lean_duckdb
from .manifest import UNTIMED, days_after
from .staging import Chunk, stream, with_column

# How much is merged at a time. Rows with block hashes can be a hundred times the usual size.
BATCH_BYTES = 24 << 20
# How long before a run's first request the other spans of its traces may have begun.
TRACE_DAYS = 7
ROLLUP = "span that restates the usage of others"
PRUNED = "copy of a call that was pruned"
SIGHTING_COLUMNS = (
    *("request_id", "source", "mapping", "layer", "line", "started_at", "is_replay", "is_combined"),
    *("prompt_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"),
    *("model", "workload", "session_id"),
)
SPANS = pa.schema({"span": pa.uint64(), "parent": pa.uint64(), "request_id": pa.string()})


class OldLog(NamedTuple):
    """A log that stored rows came from, and that has since changed, gone or been misread."""

    source: str
    mapping: str | None
    is_outdated: bool
    # A file of that name is among this run's.
    is_read_again: bool
    # That file is as it was, and is read for another reason.
    is_unchanged: bool
    # The rows were read with another mapping or by another version, or are to be read anew.
    is_misread: bool
    has_other_ids: bool
    last_line: int | None


# Takes the sources and mappings of stored rows, and describes those that no longer stand.
FindOldLogs = Callable[[Collection[tuple[str, str | None]]], list[OldLog]]
OLD_LOGS = pa.schema(
    zip(OldLog._fields, [*[pa.string()] * 2, *[pa.bool_()] * 5, pa.int64()], strict=True)
)


class Identity:
    """Takes a run's chunks, then those taken back out of the store, and settles every row."""

    def __init__(self, store: Store, snapshot: Snapshot, staging: Path) -> None:
        self.store = store
        self.snapshot = snapshot
        self.chunks: list[Chunk] = []
        self.new_chunks = 0
        self.has_sightings = self.has_editions = False
        self.connection = open_lean_duckdb(store.config, staging)
        names = "unique_id_length", "longest_call_seconds", "stream_start_tokens"
        self._run("1_keys", **{name: parameters.value(name) for name in names})

    def add_new(self, chunks: list[Chunk]) -> None:
        if any(chunk.has_derived_ids for chunk in chunks):
            self._number_repeats(chunks)
        self._add(chunks)
        self.new_chunks = len(chunks)
        if self.snapshot.pruned_files and any(UNTIMED in chunk.days for chunk in chunks):
            self._stage(chunks, "request_id", "started_at")
            self.connection.execute(
                """
                insert into dropped select address, ? from staged
                where started_at is null and not is_short(request_id)
                    and md5_number_lower(request_id) in (from read_parquet(?))
                """,
                [PRUNED, as_patterns(self.store.fetch(self.snapshot.pruned_files))],
            )

    def add_spans(self, chunks: Sequence[Chunk], days: list[str]) -> dict[str, str]:
        """Find the roll-ups, and return the span files of a state that has these spans too."""
        known = self.snapshot.span_files
        since = days_after(days[0], -TRACE_DAYS) if days else ""
        paths = self.store.fetch(name for name, day in known.items() if day >= since)
        connection = self.connection
        connection.register("staged", stream(SPANS, (chunk.read() for chunk in chunks)))
        empty = connection.from_arrow(SPANS.empty_table())
        (connection.read_parquet(as_patterns(paths)) if paths else empty).create_view("old_spans")
        connection.execute("""
            create table new_spans as from staged except from old_spans;
            create view spans as from old_spans union all from new_spans;
        """)
        self._run("3_rollups")
        if not self._has_rows("new_spans"):
            return known
        name = new_name("spans", "parquet")
        copy = "copy new_spans to ? (format parquet, compression zstd)"
        self.store.put(name, lambda draft: connection.execute(copy, [str(draft)]))
        return known | {name: days[-1] if days else UNTIMED}

    def settle(self, stored: list[Chunk], old_logs: list[OldLog]) -> None:
        self._add(stored)
        self.connection.execute(f"""
            insert into dropped select address, '{ROLLUP}' from keys
            where key in (from rollups);
            create table shared_keys as
            select key from keys group by key having count(*) > 1
            union select key from keys where short_key(key) in (from reused_keys);
        """)
        # Only an old log's new edition can hold a stored call under another id.
        query = f"""
            select address from keys
            where ({bool(old_logs)} or key in (from shared_keys))
                and address not in (select address from dropped)
        """
        in_question = list(self._by_chunk(query))
        self.connection.execute("drop table keys")
        self.has_sightings = bool(in_question)
        if not in_question:
            return
        filled = {name for chunk, _ in in_question for name in chunk.columns}
        self._stage_tables(
            (
                with_column(chunk.read(at["position"]), "address", at["address"])
                for chunk, at in in_question
            ),
            sorted(filled.union(SIGHTING_COLUMNS)),
        )
        self._run("4_sightings", new_chunks=self.new_chunks)
        if self._has_rows("reusable"):
            self._run("5_reused_ids")
        logs = pa.Table.from_pylist([log._asdict() for log in old_logs], OLD_LOGS)
        sources = {source for chunk in self.chunks for source in chunk.last_lines}
        self.connection.register("old_logs", logs)
        self.connection.register("sources", pa.table({"source": list(sources)}))
        if old_logs:
            self._replace_old_editions()
        row_bytes = [chunk.path.stat().st_size // chunk.rows for chunk in self.chunks]
        self._run("8_copies", row_bytes=row_bytes, batch_bytes=BATCH_BYTES)

    def dropped(self) -> Iterator[tuple[Chunk, pa.Table]]:
        """Yield the positions of the rows that are left out, by chunk."""
        return self._by_chunk("select distinct address from dropped")

    def copies(self) -> Iterator[list[tuple[Chunk, pa.Table]]]:
        """Yield the positions and the `call_id` of the rows to be merged, a batch at a time."""
        if self.has_sightings:
            for (batch,) in self._rows("select distinct batch from copies order by all"):
                yield list(self._by_chunk(f"from copies where batch = {batch}"))

    def skipped(self, are_stored: bool) -> Counter[str]:
        """Count the rows that turned out to be no calls, by reason."""
        query = f"""
            select reason, count(*) from dropped
            where reason is not null and (chunk_of(address) >= {self.new_chunks}) = {are_stored}
            group by reason
        """
        return Counter(dict(self._rows(query)))

    def editions(self) -> list[tuple[int, int]]:
        """Return the hashes of each old log's name and of its new edition's."""
        return self._rows("select old_log, new_log from editions") if self.has_editions else []

    def has_known_calls(self) -> bool:
        """Say whether the run met a call that the store had."""
        query = "sightings group by call having count(distinct is_stored) = 2"
        return self.has_sightings and self._has_rows(query)

    def close(self) -> None:
        self.connection.close()

    def _add(self, chunks: list[Chunk]) -> None:
        self._stage(chunks, "request_id")
        first = len(self.chunks) << 32
        self.connection.execute(
            f"insert into keys select address + {first}, id_key(request_id) from staged"
        )
        self.chunks += chunks

    def _number_repeats(self, chunks: list[Chunk]) -> None:
        """Put -2, -3 and so on after each derived id that recurs in its file."""
        suspects = [chunk for chunk in chunks if chunk.has_derived_ids]
        self._stage(suspects, "request_id", "source", "line")
        self._run("2_repeats")
        query = "select address, '-' || occurrence as suffix from repeats"
        for chunk, repeats in self._by_chunk(query, suspects):
            chunk.extend_ids(repeats["position"], repeats["suffix"])
        for chunk in suspects:
            chunk.has_derived_ids = False  # so that a second attempt to commit leaves them

    def _replace_old_editions(self) -> None:
        self._run("6_editions")
        self.has_editions = True
        for clue in "place", "time", "size", "line":
            if self._has_rows("vanished") and self._has_rows("newcomers"):
                self._run("7_successors", clue=clue)

    def _stage(self, chunks: Sequence[Chunk], *names: str) -> None:
        self._stage_tables((chunk.located(number) for number, chunk in enumerate(chunks)), names)

    def _stage_tables(self, tables: Iterable[pa.Table], names: Iterable[str]) -> None:
        """Offer some columns of rows with addresses as `staged`, which can be scanned once."""
        fields = [("address", pa.int64()), *map(arrow_schema(Request).field, names)]
        self.connection.register("staged", stream(pa.schema(fields), tables))

    def _by_chunk(
        self, query: str, chunks: Sequence[Chunk] = ()
    ) -> Iterator[tuple[Chunk, pa.Table]]:
        """Yield a query's rows by the chunk of their `address`, with their `position` in it."""
        rows = self.connection.sql(f"""
            select *, chunk_of(address) as chunk, address % (1::bigint << 32) as position
            from ({query}) order by address
        """).to_arrow_table()
        start = 0
        for run in rows["chunk"].value_counts().to_pylist():
            yield (chunks or self.chunks)[run["values"]], rows.slice(start, run["counts"])
            start += run["counts"]

    def _run(self, step: str, **variables: object) -> None:
        for name, value in variables.items():
            self.connection.execute(f"set variable {name} = ?", [value])
        self.connection.execute(files("cachetally.sql").joinpath(f"store/{step}.sql").read_text())

    def _rows(self, query: str) -> list[Any]:
        return self.connection.execute(query).fetchall()

    def _has_rows(self, table: str) -> bool:
        return bool(self._rows(f"select 1 from {table} limit 1"))
