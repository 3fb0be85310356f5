"""What a log format is."""

from collections.abc import Callable
from typing import Any, ClassVar

import msgspec

from ..config import Config
from ..schema import Request
from .faults import Skipped, Unreadable, Unrecognised
from .log import Log

__all__ = ["Reader", "Skipped", "Unreadable", "Unrecognised"]


class Reader:
    """Turns the records of one format into rows. One instance reads one piece of one file."""

    name: ClassVar[str]
    layer: ClassVar[str]
    # A record has a shape if it has its required keys and its literal values.
    shapes: ClassVar[tuple[type[msgspec.Struct], ...]]
    # For a format whose records depend on earlier ones: the arguments of `recall`.
    context: ClassVar[tuple[bytes, int] | None] = None

    def __init__(self, log: Log, config: Config, recall: "Recall") -> None:
        self.log = log
        self.config = config
        # In a split file, replays the lines since the nth earlier one that holds the given bytes.
        self.recall = recall
        self.begin()

    def begin(self) -> None:
        """Set up what is carried from record to record."""

    def read(self, record: Any) -> None:
        """Add the record's rows, or raise Skipped, Unreadable or Unrecognised."""
        raise NotImplementedError

    def add(self, row: Request) -> None:
        row.format = row.format or self.name
        row.layer = self.layer
        self.log.add(row)


Recall = Callable[[Reader, bytes, int], None]
