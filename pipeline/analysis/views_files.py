"""The views as files, for the DuckDB CLI, DBeaver or a notebook."""

from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path

from ..config import Config
from ..locations import write_atomically
from ..store import Store
from .catalog import deferred, public_views
from .literals import literal
from .warehouse import Warehouse

SCRIPT, DATABASE = "views.sql", "views.duckdb"


def write_views_files(store: Store, config: Config, executor: Executor | None = None) -> list[Path]:
    """Write every view of the whole store as a script and as a database, and return their paths.

    Both name Parquet files and hold no requests. Each is replaced by renaming, so a program that
    has the old one open blocks nothing.
    """
    warehouse = Warehouse(store, config, executor=executor)
    script = warehouse.script(*public_views())

    def write_database(draft: Path) -> None:
        draft.unlink(missing_ok=True)
        warehouse.connection.execute(f"attach {literal(draft)} as views; use views")
        warehouse.connection.execute(deferred(script))
        warehouse.connection.execute("use memory; detach views")

    with warehouse.connection:
        write_atomically(store.folder / SCRIPT, lambda draft: draft.write_text(script, "utf-8"))
        write_atomically(store.folder / DATABASE, write_database)
    return [store.folder / SCRIPT, store.folder / DATABASE]


def refresh_views_files(store: Store, config: Config, executor: Executor | None = None) -> None:
    """Bring the files up to date with a store that has changed, if they were ever asked for."""
    if (store.folder / SCRIPT).exists():
        with suppress(PermissionError):  # Windows cannot replace a database that is open
            write_views_files(store, config, executor)
