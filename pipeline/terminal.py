"""Plain text for terminals and mail: made harmless, and wrapped."""

import re
import textwrap

# Control characters, line separators, and the marks that reverse the direction of text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return the text on one line, with control characters spelled out as escapes."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def filled(text: str, width: int, first: str, unbroken: re.Pattern[str]) -> str:
    """Wrap a paragraph that opens with `first`. What `unbroken` matches stays on one line."""
    glued = unbroken.sub(lambda found: found[0].replace(" ", "\0"), text)
    return textwrap.fill(
        glued,
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\0", " ")
