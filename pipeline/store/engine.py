"""The one place that opens DuckDB."""

import os
import tempfile
from pathlib import Path

import duckdb
from msgspec.structs import replace

from ..config import Config
from ..errors import CachetallyError


def open_duckdb(
    config: Config, threads: int | None = None, spill_in: Path | None = None
) -> duckdb.DuckDBPyConnection:
    """Return an in-memory connection in UTC that spills past the limit and downloads nothing."""
    # DuckDB makes the folder when it first spills, and removes it on closing.
    spill = Path(spill_in or tempfile.gettempdir(), f"cachetally-spill-{os.urandom(8).hex()}")
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(spill),
        "memory_limit": config.analysis.memory_limit,
    }
    if threads:
        settings["threads"] = threads
    try:
        connection = duckdb.connect(config=settings)
    except duckdb.Error as error:
        raise CachetallyError(f"analysis.memory_limit: {error}") from error
    connection.execute("set global timezone = 'UTC'; set enable_progress_bar = false")
    return connection


def open_lean_duckdb(config: Config, spill_in: Path) -> duckdb.DuckDBPyConnection:
    """Return a connection for work on hashes. They spill well, so a small fixed budget will do."""
    lean = replace(config, analysis=replace(config.analysis, memory_limit="300MB"))
    return open_duckdb(lean, threads=2, spill_in=spill_in).execute(
        "set preserve_insertion_order = false; set enable_external_file_cache = false"
    )
