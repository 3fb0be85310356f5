"""The identity of a call whose record has no id, or one that other calls have too."""

import re
from contextlib import suppress

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from ..schema import DERIVED_ID, Request
from .counts import flag

# Providers' ids are longer. A shorter one is a gateway's or a caller's, and may come again.
MIN_RANDOM_LENGTH = 20
MAX_REMEMBERED_IDS = 100_000
REDACTED, BLANKED = "REDACTED", "0" * 40
# A logger's word for having no id, or an id that was censored. Written for `re` and RE2 alike.
NO_ID = (
    r"REDACTED|0{40}"
    r"|(?i:^[\[<]*(?:none|null|unknown|undefined|n/a|-|redacted|msg_|0)?[\]>]*$)"
)


def derived_id(record: bytes | str, agent_id: str | None = None) -> str:
    """Name a call by its record's content, however that was spaced.

    The store adds the occurrence number, so that two equal calls in one file stay two.
    """
    content = record.encode() if isinstance(record, str) else record
    with suppress(msgspec.DecodeError):  # a table's row need not be JSON
        content = msgspec.json.format(content, indent=-1)
    return DERIVED_ID + xxh3_128_hexdigest(content + (agent_id or "").encode())


def with_suffix(request_id: str, *differences: object) -> str:
    """Return an id that only calls with the same id and the same differences share."""
    return f"{request_id}~{xxh3_64_hexdigest(msgspec.json.encode(differences))[:10]}"


def says_nothing(request_id: str) -> bool:
    """Tell whether an id is only a logger's word for having none."""
    return bool(re.match(NO_ID, request_id.strip("[]<>")))


class ReusedIds:
    """Keeps apart calls in one file that share a weak id. Copies of a call agree on its input."""

    def __init__(self) -> None:
        self.first_contents: dict[str, str] = {}
        self.firsts: dict[tuple[str, bool, bool], tuple[int, int | None, int | None]] = {}

    def tell_apart_placeholder(self, row: Request, request_id: str, record: bytes) -> None:
        """Give the row a suffix if a record with other content had its id, which was censored."""
        content = derived_id(record, row.agent_id)
        if len(self.first_contents) >= MAX_REMEMBERED_IDS:
            self.first_contents.clear()
        if self.first_contents.setdefault(request_id, content) != content:
            row.request_id = with_suffix(request_id, content)
            flag(row, "the id is a placeholder: told apart by the record's content")

    def tell_apart(self, row: Request) -> None:
        """The store does this."""
