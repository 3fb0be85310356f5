"""Where two JSON values part, down to the byte, and what kind of change it is."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .blocks import decode, encode
from .masking import RANDOM_ID, TIME

CONTEXT_BYTES = 24
EDIT_BYTES = 40
VOLATILE_PATTERNS = {"timestamp": TIME, "random_id": RANDOM_ID}
LONGEST_VOLATILE = 160
CHANGES_PER_TEXT = 20


class Difference(msgspec.Struct):
    """One place where two requests differ, with an excerpt of each."""

    kind: str  # a `detail` of prefix_changed, `model`, or `edit` until its section is known
    path: str
    offset: int | None  # of the first differing byte, in a string
    before: str
    after: str
    value: str = ""  # the later time or id alone
    index: int = 0  # the block of the later request from which the cache cannot be read

    @property
    def place(self) -> str:
        return self.path if self.offset is None else f"{self.path}, byte {self.offset:,}"


def changes(before: Any, after: Any, path: str) -> Iterator[Difference]:
    """Yield the differences between two values in the order in which a model reads them."""
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        if list(before) != list(after):
            yield Difference("key_order", path, None, ", ".join(before), ", ".join(after))
        for key in after:
            yield from changes(before[key], after[key], f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(*pair, f"{path}[{index}]")
    elif isinstance(before, str) and isinstance(after, str):
        if before != after:
            yield from reordered(before, after, path) or text_changes(
                before.encode(), after.encode(), path
            )
    else:
        for change in text_changes(encode(before), encode(after), path):
            yield msgspec.structs.replace(change, offset=None)


def reordered(before: str, after: str, path: str) -> list[Difference]:
    """Return the changes between two strings of JSON that differ in the order of keys alone."""
    try:
        values = decode(before), decode(after)
    except msgspec.DecodeError:
        return []
    return list(changes(*values, path)) if values[0] == values[1] else []


def text_changes(before: bytes, after: bytes, path: str) -> Iterator[Difference]:
    """Yield each time or id that changed, up to and including the first other edit."""
    old = new = 0
    for _ in range(CHANGES_PER_TEXT):
        if before[old:] == after[new:]:
            return
        shared = common_prefix(before[old:], after[new:])
        old, new = old + shared, new + shared
        for kind, pattern in VOLATILE_PATTERNS.items():
            was, now = match_around(pattern, before, old), match_around(pattern, after, new)
            # A value can differ by going on where the other ends, but not after both have ended.
            if was and now and was[0] != now[0] and (was.end(), now.end()) != (old, new):
                excerpts = excerpt(before, *was.span()), excerpt(after, *now.span())
                yield Difference(kind, path, new, *excerpts, now[0].decode())
                old, new = was.end(), now.end()
                break
        else:
            was_text = excerpt(before, old, old + EDIT_BYTES)
            yield Difference("edit", path, new, was_text, excerpt(after, new, new + EDIT_BYTES))
            return


def match_around(pattern: re.Pattern[bytes], text: bytes, offset: int) -> re.Match[bytes] | None:
    nearby = pattern.finditer(text, max(offset - LONGEST_VOLATILE, 0), offset + LONGEST_VOLATILE)
    return next((match for match in nearby if match.start() <= offset <= match.end()), None)


def common_prefix(first: bytes, second: bytes) -> int:
    """Return how many bytes two texts share at their start."""
    length = min(len(first), len(second))
    differing = int.from_bytes(first[:length]) ^ int.from_bytes(second[:length])
    return length - (differing.bit_length() + 7) // 8


def excerpt(text: bytes, start: int = 0, end: int = 2 * EDIT_BYTES) -> str:
    start, end = max(start - CONTEXT_BYTES, 0), end + CONTEXT_BYTES // 2
    middle = text[start:end].decode(errors="ignore")
    return ("..." if start else "") + middle + ("..." if end < len(text) else "")
