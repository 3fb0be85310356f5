"""Makes one digest for each audience, then saves and sends them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import localtime, make_msgid

import click
import msgspec

from ..analysis import Warehouse
from ..config import Email
from ..locations import write_bytes
from ..report.data import Report, gather
from ..report.page import filter_options, render
from . import Mailing, smtp
from .addresses import Workloads, audiences
from .digest import compose

EVERYTHING: Workloads = frozenset()


def save_and_send(mailing: Mailing, warehouse: Warehouse, report: Report, page: str) -> None:
    settings = smtp.with_environment(warehouse.config.email)
    groups = audiences(mailing, settings.recipients)
    unlimited = groups.pop(EVERYTHING, [])
    messages = []
    if unlimited or mailing.eml_path:
        whole = addressed(
            compose(report, filter_options(warehouse), page, settings), settings, unlimited
        )
        if mailing.eml_path:
            write_bytes(str(mailing.eml_path), whole.as_bytes(), warehouse.config)
            click.echo(f"Saved the e-mail as {mailing.eml_path}", err=True)
        if unlimited:
            messages.append(whole)
    messages += limited_digests(groups, warehouse, settings)
    if messages:
        smtp.send(settings, messages)
        click.echo(f"Sent the e-mail to {', '.join(sent['To'] for sent in messages)}", err=True)


def limited_digests(
    groups: dict[Workloads, list[Address]], warehouse: Warehouse, settings: Email
) -> Iterator[EmailMessage]:
    """Yield digests that are computed anew, each from its audience's workloads alone."""
    # The link leads to the dashboard of all workloads.
    unlinked = msgspec.structs.replace(settings, dashboard_url=None)
    for allowed, addresses in groups.items():
        workloads = sorted(allowed.intersection(warehouse.selection.workloads or allowed))
        if not workloads:
            names = ", ".join(map(str, addresses))
            click.echo(f"No e-mail to {names}: --workload leaves out all of theirs.", err=True)
            continue
        selection = replace(warehouse.selection, workloads=workloads)
        narrow = Warehouse(
            warehouse.store, warehouse.config, selection, warehouse.cluster, warehouse.snapshot
        )
        with narrow.connection:
            report = gather(narrow)
            page = render(narrow, report) if settings.attach_dashboard else ""
        yield addressed(
            compose(report, filter_options(narrow), page, unlinked), settings, addresses
        )


def addressed(message: EmailMessage, settings: Email, to: Sequence[Address]) -> EmailMessage:
    sender = smtp.sender_of(settings)
    message["From"] = sender
    if to:
        message["To"] = to
    message["Date"] = localtime()
    message["Message-ID"] = make_msgid(domain=sender.domain)
    # Asks out-of-office replies to stay away.
    message["Auto-Submitted"] = "auto-generated"
    return message
