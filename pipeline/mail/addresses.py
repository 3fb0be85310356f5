"""E-mail addresses as people type them, and what each may see."""

from collections.abc import Sequence
from email import policy
from email.headerregistry import Address
from typing import NamedTuple

from ..config import Recipient
from ..errors import CachetallyError
from . import Mailing


class Limit(NamedTuple):
    """The patterns of the workloads and teams that someone may see. None of either means all."""

    workloads: frozenset[str] = frozenset()
    teams: frozenset[str] = frozenset()


def parse_addresses(text: str) -> tuple[Address, ...]:
    """Return the addresses in `a@example.com, Team B <b@example.com>`."""
    problem = CachetallyError(f"{text!r} is not an e-mail address such as team@example.com.")
    try:
        _, header = policy.default.header_store_parse("To", text.strip(" ,"))
    except (ValueError, IndexError, AttributeError) as error:
        raise problem from error
    addresses: tuple[Address, ...] = header.addresses
    if header.defects or not addresses:
        raise problem
    return addresses


def audiences(mailing: Mailing, recipients: Sequence[Recipient]) -> dict[Limit, list[Address]]:
    """Group the addresses by what they may see.

    A limit in the config holds wherever the address is named, on the command line too.
    """
    if mailing.to_recipients and not recipients:
        raise CachetallyError("--email-recipients needs [[email.recipients]] in the config.")
    limits: dict[str, list[Limit]] = {}
    for recipient in recipients:
        limit = Limit(frozenset(recipient.workloads or ()), frozenset(recipient.teams or ()))
        for address in parse_addresses(recipient.address):
            limits.setdefault(address.addr_spec.lower(), []).append(limit)

    configured = [recipient.address for recipient in recipients if mailing.to_recipients]
    named = {
        address.addr_spec.lower(): address
        for text in (*mailing.addresses, *configured)
        for address in parse_addresses(text)
    }
    groups: dict[Limit, list[Address]] = {}
    for key, address in named.items():
        for limit in _merged(limits.get(key, [])):
            groups.setdefault(limit, []).append(address)
    return groups


def _merged(limits: list[Limit]) -> list[Limit]:
    """Join one address's lists of workloads. Teams stay apart, as a join could widen them."""
    workloads = frozenset(name for limit in limits if not limit.teams for name in limit.workloads)
    by_team = list(dict.fromkeys(limit for limit in limits if limit.teams))
    return [Limit(workloads), *by_team] if workloads or not by_team else by_team
