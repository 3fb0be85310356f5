"""The command line. Each command lives in the module of its name and imports its work late."""

import sys
from importlib import import_module
from typing import Any

import click

from ..errors import CachetallyError
from ..terminal import printable

COMMANDS = (
    "run",
    "ingest",
    "report",
    "query",
    "describe",
    "views",
    "explain",
    "audit",
    "inspect",
    "compare",
    "check",
    "whatif",
    "statement",
    "prune",
)


def expected_errors() -> tuple[type[Exception], ...]:
    """Return the failures that are no bug of ours, such as a damaged file or too little memory."""
    duckdb = sys.modules.get("duckdb")
    engine_errors = (duckdb.OperationalError, duckdb.InvalidInputException) if duckdb else ()
    return (CachetallyError, OSError, *engine_errors)


class Commands(click.Group):
    """Loads commands on demand and turns expected failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f".{cmd_name}", __name__), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except expected_errors() as error:
            lines = map(printable, str(error).split("\n"))
            raise click.ClickException("\n".join(lines)) from error
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, possibilities=COMMANDS, ctx=ctx) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cachetally")
def main() -> None:
    """Is prompt caching paying off, why did we miss, and what should we change?

    \b
    Example:
      cachetally run logs/
    """
