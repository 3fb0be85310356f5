"""Makes one digest for each audience, then saves and sends them."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import localtime, make_msgid
from fnmatch import fnmatchcase

import click

from ..analysis import Warehouse
from ..config import Email, suggestion
from ..errors import CachetallyError
from ..locations import write_bytes
from ..report.figures import Report, gather
from ..report.page import render
from ..terminal import printable
from . import Mailing, smtp
from .addresses import Limit, audiences
from .digest import Dashboard, compose
from .freshness import Freshness


def save_and_send(
    mailing: Mailing, warehouse: Warehouse, report: Report, page: bytes, address: str
) -> None:
    """Send all that can be sent, and only then fail for a recipient whose limit matches nothing."""
    settings = smtp.with_environment(warehouse.config.email)
    groups = audiences(mailing, settings.recipients)
    letters: list[tuple[EmailMessage, Freshness]] = []

    def write(covered: Warehouse, figures: Report, board: Dashboard, to: list[Address]) -> None:
        readers = [reader.addr_spec for reader in to]
        freshness = Freshness(covered, readers, report.totals["has_nothing_new"])
        letters.append(
            (_addressed(compose(figures, freshness.notice, board), settings, to), freshness)
        )

    unlimited = groups.pop(Limit(), [])
    if unlimited or mailing.eml_path:
        place = address if "://" in address else os.path.abspath(address)
        attached = page.decode() if settings.attach_dashboard else None
        write(warehouse, report, Dashboard(attached, settings.dashboard_url, place), unlimited)
    if mailing.eml_path:
        write_bytes(str(mailing.eml_path), letters[0][0].as_bytes(), warehouse.config)
        click.echo(f"Saved the e-mail as {mailing.eml_path}", err=True)

    unserved = []
    for limit, to in groups.items():
        try:
            narrow = _narrowed(warehouse, limit, ", ".join(map(str, to)))
        except CachetallyError as error:
            unserved.append(str(error))
            continue
        if narrow:
            # Computed anew from these requests alone, with no link to the dashboard of all.
            with narrow.connection:
                own = gather(narrow, report.config_path)
                attached = render(own).decode() if settings.attach_dashboard else None
                write(narrow, own, Dashboard(attached), to)

    if messages := [message for message, _ in letters if message["To"]]:
        smtp.send(settings, messages)
        click.echo(f"Sent the e-mail to {', '.join(sent['To'] for sent in messages)}", err=True)
    for _, freshness in letters:
        freshness.remember()
    if unserved:
        raise CachetallyError(" ".join(unserved))


def _narrowed(warehouse: Warehouse, limit: Limit, readers: str) -> Warehouse | None:
    """Return a warehouse of what the limit and the command line both allow, if anything."""
    selection = warehouse.selection
    if limit.workloads:
        known = set(warehouse.settings.workload_names.values())
        names = _matching(limit.workloads, known, "workload", readers)
        selection = replace(selection, workloads=sorted(names & set(selection.workloads or names)))
    if limit.teams:
        names = _matching(limit.teams, warehouse.teams, "team", readers)
        selection = replace(selection, teams=sorted(names & set(selection.teams or names)))
    # An empty filter would be no filter.
    if (limit.workloads and not selection.workloads) or (limit.teams and not selection.teams):
        click.echo(f"No e-mail to {readers}: the options leave out all of theirs.", err=True)
        return None
    narrow = warehouse.narrowed(selection)
    if not narrow.rows("select 1 from all_hours limit 1"):
        click.echo(f"No e-mail to {readers}: no request is theirs.", err=True)
        return None
    return narrow


def _matching(
    patterns: Collection[str], known: Collection[str], noun: str, readers: str
) -> set[str]:
    matches = {
        pattern: {name for name in known if name == pattern or fnmatchcase(name, pattern)}
        for pattern in sorted(patterns)
    }
    faults = " ".join(
        printable(f"No {noun} matches '{pattern}'. {suggestion(pattern, sorted(known))}").strip()
        for pattern, names in matches.items()
        if not names
    )
    if not any(matches.values()):
        raise CachetallyError(f"No e-mail went to {readers}. {faults}")
    if faults:
        click.echo(f"Warning: the limit of {readers} has a name to mend. {faults}", err=True)
    return {name for names in matches.values() for name in names}


def _addressed(message: EmailMessage, settings: Email, to: Sequence[Address]) -> EmailMessage:
    sender = smtp.sender_of(settings)
    message["From"] = sender
    if to:
        message["To"] = to
    message["Date"] = localtime()
    message["Message-ID"] = make_msgid(domain=sender.domain)
    # Asks out-of-office replies to stay away.
    message["Auto-Submitted"] = "auto-generated"
    return message
