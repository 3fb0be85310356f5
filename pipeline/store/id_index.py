"""The hashes of the stored ids, which are all of the history that a run reads."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import duckdb

from . import ID_INDEX, Store
from .engine import as_patterns
from .manifest import UNTIMED, RequestFile, days_after

# In order, the differences between keys take about half the space of the keys.
WRITE = """
copy (
    select short_key(id_key(request_id)) as short_key, contains(request_id, '~at-') as is_reused
    from read_parquet($path) order by short_key
) to $target (format parquet, parquet_version v2, compression uncompressed, dictionary_size_limit 0)
"""
FIND = """
create table matches as
select file_index, short_key, is_reused from read_parquet(?, hive_partitioning = false)
where short_key in (select short_key(key) from keys union all select short_key(key) from rollups)
"""


def files_with_copies(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    files: Sequence[RequestFile],
    days: Collection[str],
) -> list[RequestFile]:
    """Return the stored files that may hold a call of the run, which has requests on `days`."""
    if not files:
        return []
    indexes = {}
    for file in files:
        # DuckDB does not promise the same hashes from one version to the next.
        name = f"{Path(file.name).name.partition('.')[0]}-{duckdb.__version__}.parquet"
        write = partial(_write_index, connection, store, file)
        indexes[name] = store.cached(name, ID_INDEX) or store.cache(name, write, ID_INDEX)
    store.sweep_cache(set(indexes), ID_INDEX, grace_seconds=0)
    connection.execute(FIND, [as_patterns(indexes.values())])
    connection.execute(
        "insert into reused_keys select distinct short_key from matches where is_reused"
    )
    found = connection.execute("select file_index, bool_and(is_reused) from matches group by all")
    # An id known to be reused names other calls on other days, so those files stay shut.
    near = {UNTIMED} | {days_after(day, step) for day in days for step in (-1, 0, 1)}
    return [
        files[index]
        for index, is_reused in sorted(found.fetchall())
        if not is_reused or UNTIMED in days or files[index].day in near
    ]


def _write_index(
    connection: duckdb.DuckDBPyConnection, store: Store, file: RequestFile, target: Path
) -> None:
    [path] = as_patterns(store.fetch([file.name]))
    connection.execute(WRITE, {"path": path, "target": str(target)})
