"""Invented records, and a way to read them without a store."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa

from cachetally.config import Config
from cachetally.ingest.finding import LogFile
from cachetally.ingest.formats.mapping import with_mappings
from cachetally.jobs.reading import read_files
from cachetally.jobs.staged import Staged
from cachetally.schema import Prompt, Request, columns

NOON = "2026-11-03T12:00:00Z"
NOON_EPOCH = 1_793_707_200
NOON_US = NOON_EPOCH * 1_000_000


@dataclass
class Reading:
    rows: list
    rejects: list
    outcome: Staged
    source: str | None = None

    @property
    def row(self):
        assert not self.rejects
        (row,) = self.rows
        return row

    @property
    def calls(self):
        return [(row.started_at, *counts(row)) for row in self.rows]

    @property
    def reasons(self):
        return [(reject.line, reject.reason) for reject in self.rejects]

    @property
    def error(self):
        (error,) = self.outcome.errors.values()
        return error

    @property
    def reason(self):
        assert not self.rows
        (reject,) = self.rejects
        return reject.reason


def read_file(*paths, mappings=()):
    """Return the rows as they are staged, before the store merges copies."""
    files = [LogFile(str(path), os.path.getsize(path), None) for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        return reading_of(read_files(files, Path(folder), with_mappings(Config(), mappings), None))


def read_apart(folder, contents):
    """Read files in one run, which is far quicker than one each, and give each one's reading."""
    paths = [folder / f"{number:04}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    whole = read_file(*paths)
    outcome = whole.outcome
    assert outcome.records == outcome.calls + outcome.skipped.total() + len(whole.rejects)
    apart = {source: Reading([], [], outcome, source) for source in map(str, paths)}
    for row in whole.rows:
        apart[row.source].rows.append(row)
    for reject in whole.rejects:
        apart[reject.source].rejects.append(reject)
    return list(apart.values())


def reading_of(staged):
    rows = [as_request(row) for chunk in staged.requests for row in as_dicts(chunk.read())]
    rejects = [
        SimpleNamespace(**row) for chunk in staged.rejects for row in chunk.read().to_pylist()
    ]
    rows.sort(key=lambda row: (row.source, row.line))
    return Reading(rows, sorted(rejects, key=lambda each: (each.source, each.line)), staged)


def as_dicts(table):
    if "started_at" in table.column_names:
        times = table["started_at"].cast(pa.int64())
        table = table.drop_columns("started_at").append_column("started_at", times)
    return table.to_pylist()


def as_request(row):
    prompt = row.get("prompt") and Prompt(**row["prompt"])
    return SimpleNamespace(**dict.fromkeys(columns(Request)) | row | {"prompt": prompt})


def as_lines(records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def counts(row):
    """Return uncached, read, written and output tokens, having checked that the input adds up."""
    parts = (row.uncached_tokens, row.cache_read_tokens, row.cache_write_tokens)
    assert row.prompt_tokens == sum(part or 0 for part in parts)
    return (*parts, row.output_tokens)


def long_id(name, prefix="msg_01"):
    return f"{prefix}{name:x>22}"


def usage(uncached=7, read=2100, written=330, output=45, **more):
    return {
        "input_tokens": uncached,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": output,
        **more,
    }


def message(name="a", model="claude-sonnet-5", **parts):
    return {"id": long_id(name), "type": "message", "model": model, "usage": usage(**parts)}


def claude_stream(name="a", output=88, **parts):
    return [
        {"type": "message_start", "message": message(name, output=1, **parts)},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "Hello"}},
        {"type": "message_delta", "delta": {}, "usage": {"output_tokens": output}},
        {"type": "message_stop"},
    ]


def converse(**counts):
    return {"stopReason": "end_turn", "usage": {"inputTokens": 11, "outputTokens": 9, **counts}}


def chat(name="a", model="gpt-5.5", prompt=2600, details=None, **more):
    return {
        "id": long_id(name, "chatcmpl-"),
        "object": "chat.completion",
        "created": NOON_EPOCH,
        "model": model,
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": 31,
            "prompt_tokens_details": details,
            **more,
        },
    }


def invocation(request_id="5f0c1d7e-2b52-4c0e-9a61-0d3b7a4e8c19", **fields):
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": NOON,
        "accountId": "444455556666",
        "identity": {"arn": "arn:aws:sts::444455556666:assumed-role/indexer/task-7"},
        "region": "eu-west-1",
        "requestId": request_id,
        "modelId": "eu.anthropic.claude-sonnet-5",
        "input": {
            "inputTokenCount": 7,
            "cacheReadInputTokenCount": 2100,
            "cacheWriteInputTokenCount": 330,
        },
        "output": {"outputTokenCount": 45},
        **fields,
    }


def payload(name="a", usage_object=None, **fields):
    cached = {"cache_read_input_tokens": 2100, "cache_creation_input_tokens": 330}
    return {
        "id": long_id(name, "chatcmpl-"),
        "call_type": "acompletion",
        "status": "success",
        "startTime": NOON_EPOCH + 0.5,
        "endTime": NOON_EPOCH + 3.0,
        "model": "anthropic/claude-sonnet-5",
        "model_group": "assistant",
        "prompt_tokens": 2437,
        "completion_tokens": 45,
        "metadata": {"usage_object": cached if usage_object is None else usage_object},
        **fields,
    }


def line(kind, second, **fields):
    """Return a transcript line, stamped some seconds after noon."""
    return {
        "type": kind,
        "timestamp": f"2026-11-03T12:{second // 60:02}:{second % 60:02}.000Z",
        "sessionId": "s-1",
        "cwd": "/home/dev/shop",
        "version": "2.1.300",
        **fields,
    }


def asked(second, **fields):
    return line("user", second, message={"role": "user", "content": "Go on."}, **fields)


def answered(second, response, **fields):
    request_id = "req_" + response["id"]
    return line("assistant", second, **{"message": response, "requestId": request_id, **fields})


def body(question="What is in stock?"):
    policy = {"type": "text", "text": "Be brief. " * 900, "cache_control": {"type": "ephemeral"}}
    return {"system": [policy], "messages": [{"role": "user", "content": question}]}
