"""Prompt-cache metrics from LLM usage logs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import CachetallyError

if TYPE_CHECKING:
    import duckdb

__all__ = ["CachetallyError", "connect"]


def connect(
    store: str | os.PathLike[str] = ".cachetally",
    *,
    config: str | os.PathLike[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    timezone: str | None = None,
    workloads: Sequence[str] = (),
    providers: Sequence[str] = (),
    models: Sequence[str] = (),
    teams: Sequence[str] = (),
    month: str | None = None,
) -> "duckdb.DuckDBPyConnection":
    """Return an in-memory DuckDB connection with every view, on the store as it is now.

    The arguments are those of `cachetally query`. The connection holds no lock.
    """
    from .analysis import open_warehouse
    from .analysis.catalog import public_views
    from .selection import Selection

    selection = Selection(since, until, timezone, workloads, providers, models, None, teams, month)
    warehouse = open_warehouse(os.fspath(store), Path(config) if config else None, selection)
    warehouse.require_documented(*public_views())
    return warehouse.connection
