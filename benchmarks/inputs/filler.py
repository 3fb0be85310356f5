"""Synthetic text, and the calls as Python rows, for the logs that hold prompts."""

import random
import string
from collections import namedtuple
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

from duckdb import DuckDBPyConnection

POOL_WORDS = 400_000


class Filler:
    """Prose-like text with the line breaks, quotes, digits and accents that slow a parser down."""

    def __init__(self, calls: DuckDBPyConnection) -> None:
        [(seed,)] = calls.execute("select getvariable('seed')").fetchall()
        self.random = random.Random(seed)
        words = [
            "".join(self.random.choices(string.ascii_lowercase, k=self.random.randint(2, 9)))
            for _ in range(2000)
        ]
        words += ["end.\n"] * 150 + ['"quoted"'] * 20 + ["42", "3.5"] * 15 + ["café"] * 2
        self.pool = " ".join(self.random.choices(words, k=POOL_WORDS))

    def text(self, length: int) -> str:
        start = self.random.randrange(len(self.pool) - length)
        return self.pool[start : start + length]

    def around(self, mean_length: int) -> str:
        """Return text of a skewed length: mostly short, now and then very long."""
        length = mean_length * self.random.lognormvariate(-0.72, 1.2)
        return self.text(min(int(length) + 1, len(self.pool) // 2))

    def uuid(self) -> str:
        digits = f"{self.random.getrandbits(128):032x}"
        return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def rows(calls: DuckDBPyConnection, order: str) -> Iterator[Any]:
    """Yield the calls, as named tuples of the columns of `calls`."""
    result = calls.execute(f"select * from calls order by {order}")
    call = namedtuple("call", [column[0] for column in result.description])
    while batch := result.fetchmany(10_000):
        yield from map(call._make, batch)


def conversations(calls: DuckDBPyConnection) -> Iterator[list[Any]]:
    for _, turns in groupby(rows(calls, "number"), attrgetter("opener")):
        yield list(turns)


def claude_message(call: Any, content: list[Any]) -> dict[str, Any]:
    return {
        "model": call.model,
        "id": call.request_id,
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "tool_use",
        "stop_sequence": None,
        "usage": {
            "input_tokens": call.uncached_tokens,
            "cache_creation_input_tokens": call.write_tokens,
            "cache_read_input_tokens": call.read_tokens,
            "output_tokens": call.output_tokens,
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {
                "ephemeral_1h_input_tokens": 0,
                "ephemeral_5m_input_tokens": call.write_tokens,
            },
        },
    }
