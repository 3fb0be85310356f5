"""`cachetally query`: SQL on the views."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from ..terminal import printable
from .options import selection_options, store_options
from .results import result_options, write_result

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection


class TakesSql(click.Command):
    """Reads an argument that opens with a SQL comment as SQL, not as an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(
            ctx, [f" {arg}" if arg.startswith("-- ") else arg for arg in args]
        )


@click.command(cls=TakesSql)
@click.argument("sql", required=False)
@click.option(
    "-f",
    "--file",
    "sql_file",
    type=click.File(encoding="utf-8-sig"),
    help="Read the SQL from this file, or from standard input with -.",
)
@result_options
@store_options
@selection_options
def query(
    sql: str | None,
    sql_file: TextIO | None,
    output_format: str | None,
    output: Path | None,
    store: str,
    config_path: Path | None,
    **selection: Any,
) -> None:
    """Run SQL on the views, or with no SQL list them.

    \b
    Example:
      cachetally query "select workload, sum(saved_usd) as saved_usd from costs group by all"
    """
    from ..analysis import open_warehouse
    from ..analysis.adhoc import explained_errors, prepare
    from ..analysis.cautions import query_caveats
    from ..selection import Selection

    if sql is not None and sql_file:
        raise click.UsageError("Give SQL or --file, not both.")
    if output and output.resolve().is_relative_to(Path(store).resolve()):
        raise click.UsageError("--output must be outside the store.")
    if sql_file:
        sql = _read(sql_file)
    with explained_errors():
        if sql is None:
            write_result(*_view_listing(), output_format, output)
            return
        warehouse = open_warehouse(store, config_path, Selection(**selection))
        with warehouse.connection as connection:
            write_result(connection, prepare(warehouse, sql), output_format, output)
            for caveat in query_caveats(warehouse):
                click.echo(f"Warning: {printable(caveat)}", err=True)


def _view_listing() -> tuple["Connection", str]:
    """Return a query that lists the views, and needs no store."""
    from ..analysis.catalog import public_views
    from ..analysis.literals import create_table
    from ..config import Config
    from ..store.engine import open_duckdb

    connection = open_duckdb(Config())
    columns = {"view": "varchar", "description": "varchar"}
    connection.execute(create_table("views", columns, public_views().items()))
    return connection, "select * from views"


def _read(sql_file: TextIO) -> str:
    try:
        return sql_file.read()
    except UnicodeDecodeError:
        raise click.ClickException(f"{sql_file.name} is not UTF-8 text.") from None
