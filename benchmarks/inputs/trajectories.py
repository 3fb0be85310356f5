"""Trajectories of an agent harness: a file a conversation, with each response inside a message."""

from pathlib import Path
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from .filler import Filler, claude_message, conversations


def trajectories(calls: DuckDBPyConnection, folder: Path) -> None:
    filler = Filler(calls)
    for turns in conversations(calls):
        messages: list[dict[str, Any]] = [{"role": "system", "content": filler.around(600)}]
        for call in turns:
            answer = filler.around(350)
            extra = {"response": claude_message(call, [{"type": "text", "text": answer}])}
            messages += [
                {"role": "user", "content": filler.around(900)},
                {
                    "role": "assistant",
                    "content": answer,
                    "timestamp": call.timestamp,
                    "extra": extra,
                },
            ]
        run = {"info": {"exit_status": "Submitted", "api_calls": len(turns)}, "messages": messages}
        path = folder / turns[0].workload / f"{turns[0].session_id}.traj.json"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(msgspec.json.encode(run))
