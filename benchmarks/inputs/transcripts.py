"""Claude Code transcripts.

The proportions are those of published transcripts: 2.5 GB holds about 150,000 calls in 780,000
lines. A response takes two lines with the same usage, and most bytes are the results of tools.
"""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from .filler import Filler, claude_message, conversations

SUBAGENT_SHARE = 0.3
ITERATION_KEYS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cache_creation",
)


def transcripts(calls: DuckDBPyConnection, folder: Path) -> None:
    filler = Filler(calls)
    sessions: dict[str, str] = {}
    encode_lines = msgspec.json.Encoder().encode_lines
    for turns in conversations(calls):
        workload, own_id = turns[0].workload, turns[0].session_id
        project = folder / "projects" / f"-home-user-{workload}"
        context = {"userType": "external", "entrypoint": "cli", "cwd": f"/home/user/{workload}"}
        if workload in sessions and filler.random.random() < SUBAGENT_SHARE:
            agent_id = f"a{own_id[-12:]}"
            path = project / sessions[workload] / "subagents" / f"agent-{agent_id}.jsonl"
            context |= {"isSidechain": True, "agentId": agent_id}
        else:
            sessions[workload] = own_id
            path = project / f"{own_id}.jsonl"
            context |= {"isSidechain": False}
        context |= {"sessionId": sessions[workload], "version": "2.1.300", "gitBranch": "main"}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_lines(list(session_lines(turns, context, filler))))


def session_lines(turns: list[Any], context: dict[str, Any], filler: Filler) -> Iterator[Any]:
    parent = None
    for call in turns:
        for step, members in enumerate(call_lines(call, filler)):
            moment = call.started_at + datetime.timedelta(milliseconds=400 * step)
            timestamp = moment.isoformat(timespec="milliseconds") + "Z"
            own = {"uuid": filler.uuid(), "timestamp": timestamp}
            yield {"parentUuid": parent, **members, **own, **context}
            parent = own["uuid"]
        if filler.random.random() < 0.9:
            prompt = filler.around(120)
            yield {"type": "last-prompt", "lastPrompt": prompt, "sessionId": context["sessionId"]}


def call_lines(call: Any, filler: Filler) -> Iterator[dict[str, Any]]:
    chance = filler.random.random
    output = filler.around(5250)
    result = {"tool_use_id": f"toolu_{call.number - 1:024}", "type": "tool_result"}
    yield {
        "type": "user",
        "message": {"role": "user", "content": [result | {"content": output}]},
        "toolUseResult": {"stdout": output, "stderr": "", "interrupted": False},
    }
    blocks: list[dict[str, Any]] = []
    if chance() < 0.45:
        signature = filler.random.randbytes(500).hex()
        blocks.append({"type": "thinking", "thinking": filler.around(600), "signature": signature})
    if chance() < 0.55:
        blocks.append({"type": "text", "text": filler.around(450)})
    command = {"command": filler.around(900), "description": filler.text(30)}
    blocks.append(
        {"type": "tool_use", "id": f"toolu_{call.number:024}", "name": "Bash", "input": command}
    )
    for block in blocks:
        message = claude_message(call, [block])
        usage = message["usage"]
        usage["iterations"] = [{key: usage[key] for key in ITERATION_KEYS} | {"type": "message"}]
        yield {"message": message, "requestId": f"req{call.request_id[3:]}", "type": "assistant"}
    if chance() < 0.8:
        attachment = {"type": "hook_success", "content": filler.around(600), "exitCode": 0}
        yield {"attachment": attachment, "type": "attachment"}
    if chance() < 0.5:
        yield {"type": "system", "subtype": "turn_duration", "content": filler.around(200)}
