"""Tells apart equal records that have no id.

Such a record is named by its content and its occurrence number in its file. So two equal calls stay
two, while the same file delivered again adds none.
"""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ..config import Config
from ..schema import DERIVED_ID
from .engine import open_lean_duckdb
from .staging import Chunk, stage, stream

SCHEMA = pa.schema(
    {
        "chunk": pa.int32(),
        "position": pa.int64(),
        "request_id": pa.string(),
        "source": pa.string(),
        "line": pa.int64(),
    }
)
FIND_REPEATS = f"""
create table records as
select chunk, position, line, hash(request_id, source) as key
from staged
where request_id ^@ '{DERIVED_ID}';

create table repeats as
select chunk, position, row_number() over (partition by key order by line) as occurrence
from records
where key in (select key from records group by key having count(*) > 1)
qualify occurrence > 1
order by chunk
"""


def number_repeats(chunks: list[Chunk], folder: Path, config: Config) -> None:
    """Restage the chunks in which a derived id recurs, with -2, -3 and so on after the repeats."""
    if suspects := [chunk for chunk in chunks if chunk.has_derived_ids]:
        with open_lean_duckdb(config, folder) as connection:
            _number(connection, suspects, folder)


def _number(connection: duckdb.DuckDBPyConnection, chunks: list[Chunk], folder: Path) -> None:
    connection.register(
        "staged", stream(SCHEMA, (chunk.located(n) for n, chunk in enumerate(chunks)))
    )
    connection.execute(FIND_REPEATS)
    for (number,) in connection.execute("select distinct chunk from repeats").fetchall():
        repeats = connection.sql(
            "select position, '-' || occurrence as suffix from repeats where chunk = ?",
            params=[number],
        ).to_arrow_table()
        chunk = chunks[number]
        table = chunk.read()
        suffixes = pc.scatter(repeats["suffix"], repeats["position"], max_index=chunk.rows - 1)
        ids = pc.binary_join_element_wise(table["request_id"], suffixes.fill_null(""), "")
        table = table.set_column(table.column_names.index("request_id"), "request_id", ids)
        chunk.path, chunk.lines_before = stage(table, folder).path, 0
