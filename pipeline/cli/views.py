"""`cachetally views`: the views as files for other tools."""

from pathlib import Path

import click

from .options import store_options


@click.command()
@store_options
def views(store: str, config_path: Path | None) -> None:
    """Save the views for the DuckDB CLI, DBeaver or a notebook.

    Writes views.sql and views.duckdb into the store and prints their paths. From then on, every
    command that changes the store refreshes them.

    \b
    Example:
      cachetally views && duckdb -readonly .cachetally/views.duckdb
    """
    from ..analysis.views_files import write_views_files
    from ..config import load_config
    from ..store import Store

    for path in write_views_files(Store(store, load_config(config_path))):
        click.echo(path)
