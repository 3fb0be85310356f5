"""A memo whose memory is bounded."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """A dict that starts afresh when full, so that a look-up costs no bookkeeping."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity
        self.used = 0

    def remember(self, key: Key, value: Value, size: int) -> Value:
        self.used += size
        if self.used > self.capacity:
            self.clear()
            self.used = size
        self[key] = value
        return value
