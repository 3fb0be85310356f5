"""The one place that opens DuckDB, and how it is told of files."""

import glob
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import duckdb
from msgspec.structs import replace

from ..config import Config
from ..errors import CachetallyError

# Each thread holds buffers that cannot spill, so many cores would exhaust a modest limit.
BYTES_PER_THREAD = 200_000_000
MEMORY_BYTES = "parse_formatted_bytes(current_setting('memory_limit'))"


def open_duckdb(
    config: Config, spill_in: Path | None = None, lanes: int = 1
) -> duckdb.DuckDBPyConnection:
    """Return an in-memory connection in UTC that spills past the limit and downloads nothing.

    It takes its share of memory and cores if there are to be `lanes` such connections at once.
    """
    # DuckDB makes the folder when it first spills, and removes it on closing.
    spill = Path(spill_in or tempfile.gettempdir(), f"cachetally-spill-{os.urandom(8).hex()}")
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(spill),
        "memory_limit": config.analysis.memory_limit,
    }
    try:
        connection = duckdb.connect(config=settings)
    except duckdb.Error as error:
        raise CachetallyError(f"analysis.memory_limit: {error}") from error
    budget = f"{MEMORY_BYTES} // {lanes}"
    return connection.execute(f"""
        set global timezone = 'UTC';
        set enable_progress_bar = false;
        set threads = greatest(
            least(current_setting('threads') // {lanes}, {budget} // {BYTES_PER_THREAD}), 1
        );
        set memory_limit = {budget} || 'B';
    """)


def open_lean_duckdb(config: Config, spill_in: Path) -> duckdb.DuckDBPyConnection:
    """Return a connection for work on hashes. They spill well, so a small budget will do."""
    lean = replace(config, analysis=replace(config.analysis, memory_limit="300MB"))
    return open_duckdb(lean, spill_in).execute(
        "set threads = 2; set preserve_insertion_order = false; "
        "set enable_external_file_cache = false"
    )


def as_patterns(paths: Iterable[Path]) -> list[str]:
    """Return files as DuckDB must be given them: it takes every path for a glob."""
    return [glob.escape(str(path.absolute())) for path in paths]
