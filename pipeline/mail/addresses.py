"""E-mail addresses as people type them."""

from email import policy
from email.headerregistry import Address

from ..errors import CachetallyError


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
