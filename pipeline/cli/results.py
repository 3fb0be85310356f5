"""A query's result on standard output or in a file, for the commands that give one."""

import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..terminal import printable
from .options import combine
from .output import FORMATS, print_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

FETCHED_ROWS = 10_000
FORMAT_OF_SUFFIX = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}

result_options = combine(
    click.option(
        "--format",
        "output_format",
        type=click.Choice([*FORMATS, "parquet"]),
        help="How to write the rows.  [default: table, or as --output ends]",
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the rows to this file.  [default: standard output]",
    ),
)


def write_result(
    connection: "Connection", sql: str, output_format: str | None, output: Path | None
) -> None:
    """Run the SQL and write its rows as `result_options` ask."""
    suffix = output.suffix.lower() if output else ""
    output_format = output_format or FORMAT_OF_SUFFIX.get(suffix, "table")
    if output_format == "parquet" and not output and sys.stdout.isatty():
        raise click.UsageError("Parquet is binary. Add --output FILE.")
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
