"""Claude API calls logged with their requests: tools, a system prompt and a growing history."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from .filler import Filler, claude_message, conversations

BYTES_PER_TOKEN = 3
TOOLS = 12
FILES = 8
MARKER = {"cache_control": {"type": "ephemeral"}}

encode = msgspec.json.Encoder().encode


def bodies(calls: DuckDBPyConnection, folder: Path) -> None:
    filler = Filler(calls)
    heads: dict[str, tuple[msgspec.Raw, str]] = {}
    for number, turns in enumerate(conversations(calls)):
        first = turns[0]
        if first.workload not in heads:
            heads[first.workload] = make_head(first.head_tokens * BYTES_PER_TOKEN, filler)
        with (folder / f"calls-{number % FILES}.jsonl").open("ab") as file:
            for record in records(turns, *heads[first.workload], filler):
                file.write(encode(record) + b"\n")


def make_head(size: int, filler: Filler) -> tuple[msgspec.Raw, str]:
    """Return the tools and the system prompt, each about half of the size."""
    properties = {"path": {"type": "string"}, "limit": {"type": "integer"}}
    tools = [
        {
            "name": f"tool_{number}",
            "description": filler.text(size // 2 // TOOLS - 130),
            "input_schema": {"type": "object", "properties": properties},
        }
        for number in range(TOOLS)
    ]
    return msgspec.Raw(encode(tools)), filler.text(size // 2)


def records(turns: list[Any], tools: msgspec.Raw, system: str, filler: Filler) -> Iterator[Any]:
    history: list[msgspec.Raw] = []
    stretch = None
    for call in turns:
        text = filler.text(call.new_tokens * BYTES_PER_TOKEN)
        if call.stretch != stretch:
            history, stretch = [], call.stretch
            block = {"type": "text", "text": text}
        else:
            use_id = f"toolu_{call.number:024}"
            use = {"type": "tool_use", "id": use_id, "name": "tool_1", "input": {"path": text[:40]}}
            history.append(msgspec.Raw(encode({"role": "assistant", "content": [use]})))
            block = {"type": "tool_result", "tool_use_id": use_id, "content": text[40:]}
        clock = f"It is now {call.timestamp}. " if call.is_volatile else ""
        yield {
            "timestamp": call.timestamp,
            "workload": call.workload,
            "request": {
                "model": call.model,
                "max_tokens": 4096,
                "tools": tools,
                "system": [{"type": "text", "text": clock + system, **MARKER}],
                "messages": [*history, {"role": "user", "content": [block | MARKER]}],
            },
            "response": claude_message(call, [{"type": "text", "text": filler.text(200)}]),
        }
        history.append(msgspec.Raw(encode({"role": "user", "content": [block]})))
