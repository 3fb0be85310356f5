"""The views as files, for the DuckDB CLI, DBeaver or a notebook."""

from concurrent.futures import Executor
from pathlib import Path

from ..locations import write_atomically
from ..store import Store
from ..store.writer import VIEWS_DATABASE, VIEWS_SCRIPT
from .catalog import deferred, public_views
from .literals import literal
from .warehouse import Warehouse


def write_views_files(store: Store, cluster: Executor | None = None) -> list[Path]:
    """Write every view of the whole store as a script and as a database, and return their paths.

    Both name Parquet files and hold no requests. Each is replaced by renaming, so a program that
    has the old one open blocks nothing.
    """
    warehouse = Warehouse(store, store.config, cluster=cluster)
    script = warehouse.script(*public_views())

    def write_database(draft: Path) -> None:
        draft.unlink(missing_ok=True)
        warehouse.connection.execute(f"attach {literal(draft)} as views; use views")
        warehouse.connection.execute(deferred(script))
        warehouse.connection.execute("use memory; detach views")

    script_path, database_path = store.folder / VIEWS_SCRIPT, store.folder / VIEWS_DATABASE
    with warehouse.connection:
        write_atomically(script_path, lambda draft: draft.write_text(script, "utf-8"))
        write_atomically(database_path, write_database)
    return [script_path, database_path]
