"""The ways in which a record turns out not to be a call."""


class Unreadable(Exception):
    """The record is rejected. The message is the reason, and never quotes the record."""


class Unrecognised(Exception):
    """The record is not of this format. A message is the reason if no other format knows it."""


class Skipped(Exception):
    """The record is sound and holds no billed call. The message says what it is."""
