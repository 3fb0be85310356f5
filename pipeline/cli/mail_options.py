"""The options with which `run` and `report` ask for the e-mail digest."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..errors import CachetallyError
from ..mail import Mailing


def checked_addresses(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    if not values:
        return ()
    from ..mail.addresses import parse_addresses

    try:
        return tuple(str(address) for value in values for address in parse_addresses(value))
    except CachetallyError as error:
        raise click.BadParameter(str(error)) from error


def mail_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, which reach the command as one argument, `mailing`."""

    @click.option(
        "--email",
        "addresses",
        multiple=True,
        metavar="ADDRESS",
        callback=checked_addresses,
        help="Send the digest to this address.",
    )
    @click.option(
        "--email-recipients",
        "to_recipients",
        is_flag=True,
        help="Send the digest to the recipients in the config.",
    )
    @click.option(
        "--eml",
        "eml_path",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Save the digest as a mail file.",
    )
    @wraps(command)
    def with_mailing(
        addresses: tuple[str, ...], to_recipients: bool, eml_path: Path | None, **options: Any
    ) -> Any:
        return command(mailing=Mailing(addresses, to_recipients, eml_path), **options)

    return with_mailing
