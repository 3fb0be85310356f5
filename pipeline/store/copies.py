"""Finds the rows that share a request id, so that only they pay for merging.

Ids are compared by an 8-byte hash. A collision only sends two unrelated rows through the merge,
which groups by the id itself.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from . import Store
from .engine import as_patterns, open_lean_duckdb
from .manifest import RequestFile
from .staging import Chunk, stream
from .writer import ID_INDEX

# How much is merged at a time. Rows with block hashes can be a hundred times the usual size.
GROUP_BYTES = 24 << 20

ID_SCHEMA = pa.schema({"chunk": pa.int32(), "position": pa.int64(), "request_id": pa.string()})
GROUP_COPIES = """
create table copies as
with shared as (
    select key, count(*) as copies, min(chunk) as first_chunk, max(chunk) as last_chunk
    from keys
    group by key
    having count(*) > 1
),

-- Neighbours go together, so that a group touches few chunks.
grouped as (
    select
        key,
        sum(copies * greatest($row_bytes[first_chunk + 1], $row_bytes[last_chunk + 1]))
            over (order by first_chunk, key) // $group_bytes as "group"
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
        self.connection = open_lean_duckdb(store.config, staging)
        self.connection.execute("create table keys (chunk integer, position integer, key ubigint)")

    def add(self, chunks: Sequence[Chunk]) -> None:
        tables = (chunk.located(number) for number, chunk in enumerate(chunks, len(self.chunks)))
        self.connection.register("ids", stream(ID_SCHEMA, tables))
        self.connection.execute(
            "insert into keys select chunk, position, hash(request_id) from ids"
        )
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
            [as_patterns(indexes)],
        )
        return [files[index] for (index,) in found.fetchall()]

    def groups(self) -> Iterator[list[tuple[Chunk, pa.Array]]]:
        """Yield the copies' positions by chunk, in bounded groups that never part two copies."""
        row_bytes = [chunk.path.stat().st_size // chunk.rows for chunk in self.chunks]
        self.connection.execute(GROUP_COPIES, {"row_bytes": row_bytes, "group_bytes": GROUP_BYTES})
        self.connection.execute("drop table keys")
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
        [path] = as_patterns(self.store.fetch([file.name]))
        self.connection.execute(
            """
            copy (select hash(request_id) as key from read_parquet($path)) to $target
            (format parquet, compression uncompressed, dictionary_size_limit 0)
            """,
            {"path": path, "target": str(target)},
        )
