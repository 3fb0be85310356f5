"""Finds the rows that share a request id, so that only they pay for merging.

Ids are compared by an 8-byte hash. A collision only sends two unrelated rows through the merge,
which groups by the id itself.
"""

import glob
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
from msgspec.structs import replace

from . import Store
from .day_files import local_paths
from .engine import open_duckdb
from .manifest import RequestFile
from .merge import COPY_KEY
from .staging import Chunk, stream
from .writer import ID_INDEX

# Hashes spill well, so a small fixed budget keeps memory flat at any volume.
MEMORY_LIMIT = "300MB"
THREADS = 2
ROWS_PER_GROUP = 200_000

ID_SCHEMA = pa.schema({"chunk": pa.int32(), "position": pa.int64(), "request_id": pa.string()})
GROUP_COPIES = """
create table copies as
with shared as (
    select key, count(*) as copies, min(chunk) as first_chunk
    from keys
    group by key
    having count(*) > 1
),

-- Neighbours go together, so that a group touches few chunks.
grouped as (
    select key, sum(copies) over (order by first_chunk, key) // ? as "group"
    from shared
)

select "group"::integer as "group", chunk, position
from keys
inner join grouped using (key)
order by all
"""


class CopyFinder:
    """Takes chunks one after another, and then tells which of their rows are copies."""

    def __init__(self, store: Store, staging: Path) -> None:
        self.store = store
        self.chunks: list[Chunk] = []
        budget = replace(store.config.analysis, memory_limit=MEMORY_LIMIT)
        self.connection = open_duckdb(replace(store.config, analysis=budget), THREADS, staging)
        self.connection.execute(
            "set preserve_insertion_order = false; set enable_external_file_cache = false;"
            "create table keys (chunk integer, position integer, key ubigint)"
        )

    def add(self, chunks: Sequence[Chunk]) -> None:
        tables = (
            pa.table(
                {
                    "chunk": pa.repeat(pa.scalar(number, pa.int32()), chunk.rows),
                    "position": pa.arange(0, chunk.rows),
                    "request_id": chunk.read()["request_id"],
                }
            )
            for number, chunk in enumerate(chunks, start=len(self.chunks))
        )
        self.connection.register("ids", stream(ID_SCHEMA, tables))
        self.connection.execute(f"insert into keys select chunk, position, {COPY_KEY} from ids")
        self.chunks += chunks

    def files_with_copies(self, files: Sequence[RequestFile]) -> list[RequestFile]:
        """Return the stored files that hold an id of the chunks, whatever their day."""
        if not files:
            return []
        indexes = [self._index(file) for file in files]
        self.store.sweep_cache({index.name for index in indexes}, ID_INDEX, grace_seconds=0)
        found = self.connection.execute(
            """
            select distinct file_index from read_parquet(?, hive_partitioning = false)
            where key in (select key from keys)
            order by file_index
            """,
            [[glob.escape(str(index)) for index in indexes]],
        )
        return [files[index] for (index,) in found.fetchall()]

    def groups(self) -> Iterator[list[tuple[Chunk, pa.Array]]]:
        """Yield the copies' positions by chunk, in bounded groups that never part two copies."""
        self.connection.execute(GROUP_COPIES, [ROWS_PER_GROUP]).execute("drop table keys")
        numbers = self.connection.execute('select distinct "group" from copies order by all')
        for (number,) in numbers.fetchall():
            found = self.connection.sql(
                """
                select chunk, list(position) as positions from copies
                where "group" = ?
                group by chunk
                order by chunk
                """,
                params=[number],
            ).to_arrow_table()
            yield [
                (self.chunks[chunk.as_py()], positions.values)
                for chunk, positions in zip(found["chunk"], found["positions"], strict=True)
            ]

    def close(self) -> None:
        self.connection.close()

    def _index(self, file: RequestFile) -> Path:
        """Return a stored file's hashes, which are all of the history that a run reads."""
        # DuckDB does not promise the same hashes from one version to the next.
        name = f"{Path(file.name).stem}-{duckdb.__version__}.parquet"
        return self.store.cached(name, ID_INDEX) or self.store.cache(
            name, partial(self._write_index, file), ID_INDEX
        )

    def _write_index(self, file: RequestFile, target: Path) -> None:
        [path] = local_paths(self.store, [file.name])
        self.connection.execute(
            f"""
            copy (select {COPY_KEY} as key from read_parquet($path)) to $target
            (format parquet, compression uncompressed, dictionary_size_limit 0)
            """,
            {"path": path, "target": str(target)},
        )
