"""The ways in which a record turns out not to be a call."""

import re

import msgspec


class Unreadable(Exception):
    """The record is rejected. The message is the reason, and never quotes the record."""


class Unrecognised(Exception):
    """The record is not of this format. A message is the reason if no other format knows it."""


class Skipped(Exception):
    """The record is sound and holds no billed call. The message says what it is."""


def describe(error: msgspec.ValidationError) -> str:
    """Word a wrong value by its place and what it should be, without the value itself."""
    problem, _, place = str(error).partition(" - at ")
    place = place.strip("`$.") or "the record"
    if problem.startswith("Expected `int` >="):
        return f"{place} is negative"
    if problem.startswith("Expected `int` <=") or "out of range" in problem:
        return f"{place} is too large to be true"
    if problem.startswith("Expected `int"):
        return f"{place} is not a whole number"
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        return f"{place} has no {missing[1]}"
    return f"{place} has an unexpected value"
