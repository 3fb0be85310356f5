"""OpenTelemetry spans, as the collector's file exporter writes them: a batch a line.

Each call has the attributes that the official GenAI instrumentation gives it, which leaves out
counts that are zero, and lies inside the span of the web request that made it.
"""

import datetime
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from .filler import Filler, rows

# The SDK's default batch of 512 spans.
CALLS_PER_EXPORT = 256
EXPORTS_PER_FILE = 1000
TRACER = {"name": "opentelemetry.instrumentation.genai.anthropic", "version": "1.3b0"}
SERVER = {"name": "opentelemetry.instrumentation.fastapi", "version": "0.66b2"}


def spans(calls: DuckDBPyConnection, folder: Path) -> None:
    filler = Filler(calls)
    waiting: dict[str, list[Any]] = defaultdict(list)
    exports = 0

    def export(workload: str) -> None:
        nonlocal exports
        requests, chats = zip(*waiting.pop(workload), strict=True)
        resource = {"attributes": attributes({"service.name": workload})}
        scopes = [{"scope": TRACER, "spans": chats}, {"scope": SERVER, "spans": requests}]
        line = {"resourceSpans": [{"resource": resource, "scopeSpans": scopes}]}
        with (folder / f"traces-{exports // EXPORTS_PER_FILE}.jsonl").open("ab") as file:
            file.write(msgspec.json.encode(line) + b"\n")
        exports += 1

    for call in rows(calls, "started_at"):
        waiting[call.workload].append(call_spans(call, filler))
        if len(waiting[call.workload]) == CALLS_PER_EXPORT:
            export(call.workload)
    for workload in list(waiting):
        export(workload)


def call_spans(call: Any, filler: Filler) -> tuple[dict[str, Any], dict[str, Any]]:
    draw = filler.random.randbytes
    start = round(call.started_at.replace(tzinfo=datetime.UTC).timestamp() * 1000) * 10**6
    shared = {
        "traceId": draw(16).hex(),
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + call.latency_ms * 10**6),
        "status": {},
    }
    route = {"http.request.method": "POST", "http.route": "/ask", "http.response.status_code": 200}
    request = {"spanId": draw(8).hex(), "name": "POST /ask", "kind": 2}
    chat = {"spanId": draw(8).hex(), "parentSpanId": request["spanId"], "kind": 3}
    prompt_tokens = call.uncached_tokens + call.read_tokens + call.write_tokens
    usage = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": call.model,
        "gen_ai.request.max_tokens": 1024,
        "gen_ai.conversation.id": call.session_id,
        "server.address": "api.anthropic.com",
        "server.port": 443,
        "gen_ai.response.model": call.model,
        "gen_ai.response.id": call.request_id,
        "gen_ai.usage.input_tokens": prompt_tokens,
        "gen_ai.usage.output_tokens": call.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": call.read_tokens,
        "gen_ai.usage.cache_write.input_tokens": call.write_tokens,
    }
    return (
        shared | request | {"attributes": attributes(route)},
        shared | chat | {"name": f"chat {call.model}", "attributes": attributes(usage)},
    )


def attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
        for key, value in values.items()
        if value
    ]
