"""Until `ids` no longer needs it."""

from ..schema import Request


def flag(row: Request, doubt: str) -> None:
    """Note what was doubtful in a record, and how it was read."""
    row.flag = f"{row.flag}; {doubt}" if row.flag else doubt
