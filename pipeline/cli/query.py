"""`cachetally query`: SQL on the views."""

import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from ..terminal import printable
from .options import selection_options, store_options
from .output import FORMATS, print_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

FETCHED_ROWS = 10_000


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
@click.option(
    "--format",
    "output_format",
    type=click.Choice([*FORMATS, "parquet"]),
    help="How to write the rows.  [default: table, or as --output ends]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows to this file.  [default: standard output]",
)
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
    from ..analysis.caveats import query_caveats
    from ..selection import Selection

    output_format = output_format or _format_of(output)
    if sql is not None and sql_file:
        raise click.UsageError("Give SQL or --file, not both.")
    if output and output.resolve().is_relative_to(Path(store).resolve()):
        raise click.UsageError("--output must be outside the store.")
    if output_format == "parquet" and not output and sys.stdout.isatty():
        raise click.UsageError("Parquet is binary. Add --output FILE.")
    if sql_file:
        sql = _read(sql_file)
    with explained_errors():
        if sql is None:
            _write(*_view_listing(), output_format, output)
            return
        warehouse = open_warehouse(store, config_path, Selection(**selection))
        with warehouse.connection as connection:
            _write(connection, prepare(warehouse, sql), output_format, output)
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


def _format_of(output: Path | None) -> str:
    formats = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}
    return formats.get(output.suffix.lower(), "table") if output else "table"


def _read(sql_file: TextIO) -> str:
    try:
        return sql_file.read()
    except UnicodeDecodeError:
        raise click.ClickException(f"{sql_file.name} is not UTF-8 text.") from None


def _write(connection: "Connection", sql: str, output_format: str, output: Path | None) -> None:
    if output is None and output_format != "parquet":
        _print(connection, sql, output_format)
        return
    # A query that fails leaves an earlier --output as it was.
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "result")
        if output_format != "parquet":
            with draft.open("w", encoding="utf-8") as file, redirect_stdout(file):
                _print(connection, sql, output_format)
        elif (result := connection.sql(sql)) is not None:
            result.write_parquet(str(draft))
        else:
            raise click.ClickException("The last statement returns no rows to write.")
        with draft.open("rb") as source, click.open_file(output or "-", "wb") as target:
            shutil.copyfileobj(source, target)


def _print(connection: "Connection", sql: str, output_format: str) -> None:
    result = connection.execute(sql)
    columns = [column[0] for column in result.description]
    # Fetching before the header is printed keeps a failed query's output empty.
    first = result.fetchmany(FETCHED_ROWS)
    if output_format == "table" and columns == ["explain_key", "explain_value"]:
        click.echo("\n".join(printable(line) for _, plan in first for line in plan.split("\n")))
        return
    rest = chain.from_iterable(iter(lambda: result.fetchmany(FETCHED_ROWS), []))
    print_rows(columns, chain(first, rest), output_format)
