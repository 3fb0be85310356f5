"""`cachetally describe`: a view's columns, or its SQL."""

import click

from .output import format_option, print_rows


def _complete(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from ..analysis.catalog import public_views

    return [name for name in public_views() if name.startswith(start)]


@click.command()
@click.argument("view", shell_complete=_complete)
@click.option("--sql", "shows_sql", is_flag=True, help="Print the view's SQL instead.")
@format_option
def describe(view: str, shows_sql: bool, output_format: str) -> None:
    """List a view's columns, with their types and meanings.

    \b
    Example:
      cachetally describe costs
    """
    from ..analysis.catalog import public_views, sql_files
    from ..analysis.dictionary import ViewColumn, view_columns
    from ..config import suggestion

    view, views = view.lower(), public_views()
    if view not in views:
        raise click.UsageError(f"There is no view '{view}'. {suggestion(view, views)}")
    if shows_sql:
        click.echo(sql_files()[view].text, nl=False)
        return
    if output_format == "table":
        click.echo(f"{views[view]}\n")
    print_rows(ViewColumn._fields, view_columns([view])[view], output_format)
