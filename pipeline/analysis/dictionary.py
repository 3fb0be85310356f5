"""What each view's columns are, from the comments in DuckDB's catalog. Needs no store."""

import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from ..config import Config
from ..store import Snapshot, Store
from ..store.manifest import FORMAT_VERSION
from .literals import literal
from .warehouse import Warehouse


class ViewColumn(NamedTuple):
    column: str
    type: str
    description: str | None


def view_columns(views: Iterable[str]) -> dict[str, list[ViewColumn]]:
    """Return the columns of these views, in order."""
    described = {}
    with tempfile.TemporaryDirectory() as folder:
        config = Config()
        warehouse = Warehouse(Store(folder, config), config, snapshot=Snapshot(FORMAT_VERSION))
        with warehouse.connection as connection:
            for view in views:
                warehouse.require_documented(view)
                rows = connection.execute(f"""
                    select column_name, lower(data_type), comment from duckdb_columns()
                    where table_name = {literal(view)} order by column_index
                """)
                described[view] = [ViewColumn(*row) for row in rows.fetchall()]
    return described
