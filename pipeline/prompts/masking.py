"""Finds the values that change by themselves: dates, times and random ids."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..memo import Memo

MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]{0,3}day)?"
DAY = r"\d\d?(?:st|nd|rd|th)?"
CLOCK = (
    r"\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[AaPp][Mm]\b)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{2,3}T\b)?"
    r"|\d\d? ?[AaPp][Mm]\b"
)
DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[/.-]\d\d?[/.-]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|{MONTH}  ?{DAY}(?!\d)(?:,? \d{{4}})?|{DAY}(?: of)?[ -]{MONTH}(?:,?[ -]\d{{4}})?"
    rf"|{MONTH} \d{{4}}"
)
# Digits inside a longer word are part of an id, so a time must stand alone.
TIME = re.compile(
    (
        rf"(?:(?<![0-9A-Za-z])|(?<=\\[nt]))(?:(?:{WEEKDAY},? )?(?:{DATE})"
        rf"(?:(?:T|_|,? |,? at )(?:{CLOCK}))?(?:,? \(?{WEEKDAY}\)?)?"
        rf"|(?:{WEEKDAY},? )?(?:{CLOCK})|20\d{{6}}[T_-]\d{{6}}Z?"
        r"|(?<!-)1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?"
        r"|\d+ ?(?:s|m|h|d|(?:sec|second|min|minute|hour|day|week)s?) ago)(?![0-9A-Za-z])"
    ).encode()
)
RANDOM_ID = re.compile(
    rb"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    rb"|(?<=cch=)[0-9a-f]+|(?=[a-fA-F]*\d)[0-9a-fA-F]{8,}|(?=[A-Za-z]*\d)[0-9A-Za-z]{12,})(?![0-9A-Za-z])"
)

# Words that introduce the present time, as opposed to opening hours or an example.
PRESENT = re.compile(
    rb"(?:\b(?:current|now|today|it is|it's|time is|as of|generated|timestamp)"
    rb"|\bdate ?(?:and |/)?time)"
    rb"(?![a-z]*ly)(?:(?!e\.g|example|such as|format)[^.\\]){0,30}$",
    re.IGNORECASE,
)
TIME_OF_DAY = re.compile(rb"\d:\d\d|\d{10}")

# Every such value holds a digit, and a search for one byte is far quicker than the patterns.
DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
MARGIN = 32
DIGIT_CLUSTER = re.compile(rb"0(?:[^0]{0,%d}+0)*+" % (2 * MARGIN))
NEWLINE = rb"\n"


def near_digits(text: bytes) -> Iterator[tuple[int, int]]:
    """Yield the ranges, none overlapping, in which a time or an id can lie."""
    for cluster in DIGIT_CLUSTER.finditer(text.translate(DIGITS_AS_ZERO)):
        yield max(cluster.start() - MARGIN, 0), cluster.end() + MARGIN


@lru_cache(maxsize=256)
def present_time(text: bytes) -> str | None:
    """Return the first time of day that a text gives as the present one."""
    for start, end in near_digits(text):
        for found in TIME.finditer(text, start, end):
            lead_in = text[max(found.start() - 2 * MARGIN, 0) : found.start()]
            if TIME_OF_DAY.search(found[0]) and PRESENT.search(lead_in):
                return found[0].decode()
    return None


class MaskedLines(Memo[bytes, tuple[bytes, bytes]]):
    """A prompt that holds a timestamp is new every time, but most of its lines are not."""

    def __missing__(self, line: bytes) -> tuple[bytes, bytes]:
        without_times: list[bytes] = []
        without_ids: list[bytes] = []
        position = 0
        for start, end in near_digits(line):
            plain, masked = line[position:start], TIME.sub(b"\1", line[start:end])
            without_times += plain, masked
            without_ids += plain, RANDOM_ID.sub(b"\2", masked)
            position = end
        rest = line[position:]
        masked_line = b"".join(without_times) + rest, b"".join(without_ids) + rest
        return self.remember(line, masked_line, size=3 * len(line) + 200)


masked_lines = MaskedLines(capacity=16_000_000)


def mask(content: bytes) -> tuple[bytes, bytes]:
    """Return JSON text with its times masked, and with its times and random ids masked."""
    lines = map(masked_lines.__getitem__, content.split(NEWLINE))
    without_times, without_ids = map(NEWLINE.join, zip(*lines, strict=True))
    return without_times, without_ids
