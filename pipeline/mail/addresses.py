"""E-mail addresses as people type them."""

from collections.abc import Sequence
from email import policy
from email.headerregistry import Address

from ..config import Recipient
from ..errors import CachetallyError
from . import Mailing

Workloads = frozenset[str]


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


def audiences(mailing: Mailing, recipients: Sequence[Recipient]) -> dict[Workloads, list[Address]]:
    """Group the addresses by the workloads that they may see. No workloads means all of them.

    A limit in the config holds wherever the address is named, on the command line too.
    """
    if mailing.to_recipients and not recipients:
        raise CachetallyError("--email-recipients needs [[email.recipients]] in the config.")
    limits: dict[str, set[str]] = {}
    for recipient in recipients:
        for address in parse_addresses(recipient.address):
            limits.setdefault(address.addr_spec.lower(), set()).update(recipient.workloads or ())

    configured = [recipient.address for recipient in recipients if mailing.to_recipients]
    named = {
        address.addr_spec.lower(): address
        for text in (*mailing.addresses, *configured)
        for address in parse_addresses(text)
    }
    groups: dict[Workloads, list[Address]] = {}
    for key, address in named.items():
        groups.setdefault(frozenset(limits.get(key, ())), []).append(address)
    return groups
