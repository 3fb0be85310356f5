"""Keeps text from logs from acting on a terminal."""

import re

# Control characters, line separators, and the marks that reverse the direction of text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return the text on one line, with control characters spelled out as escapes."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
