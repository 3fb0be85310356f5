"""Runs the examples of docs/logging.md with the real SDKs, against a server on loopback."""

import json
import re
import struct
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.containers.records import chat, message
from tests.formats.reading import counts, read_file

PAGE = Path(__file__).parents[2] / "docs" / "logging.md"
EXAMPLES = {
    section.partition("\n")[0]: code[1]
    for section in PAGE.read_text(encoding="utf-8").split("\n## ")
    if (code := re.search(r"```python\n(.*?)```", section, re.DOTALL))
}
LOGGER = EXAMPLES.pop("The logger")

CLAUDE, GPT = "claude-sonnet-5", "gpt-5.6-terra"
TURN = [{"role": "user", "content": "Where is my parcel?" * 600}]
CONVERSE_USAGE = {
    "usage": {
        "inputTokens": 10,
        "cacheReadInputTokens": 2000,
        "cacheWriteInputTokens": 300,
        "outputTokens": 40,
        "totalTokens": 2350,
    },
    "metrics": {"latencyMs": 5},
}
RESPONSE = {
    "id": "resp_" + "1" * 24,
    "object": "response",
    "created_at": 1_793_880_000,
    "model": GPT,
    "status": "completed",
    "output": [],
    "usage": {
        "input_tokens": 2310,
        "input_tokens_details": {"cached_tokens": 2000, "cache_write_tokens": 300},
        "output_tokens": 40,
    },
}
CLAUDE_EVENTS = [
    {"type": "message_start", "message": message(0, output_tokens=1) | {"content": []}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Here."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 40}},
    {"type": "message_stop"},
]


def aws_event(kind, payload):
    """Frame one message of AWS's binary event stream."""
    names = {b":message-type": b"event", b":event-type": kind}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in names.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def answer(endpoint, request):
    if endpoint == "converse-stream":
        stop = aws_event(b"messageStop", {"stopReason": "end_turn"})
        return "application/vnd.amazon.eventstream", stop + aws_event(b"metadata", CONVERSE_USAGE)
    if not request.get("stream"):
        bodies = {"messages": message(0), "completions": chat(0), "responses": RESPONSE}
        return "application/json", json.dumps(bodies.get(endpoint, CONVERSE_USAGE)).encode()
    if endpoint == "messages":
        events = [f"event: {each['type']}\ndata: {json.dumps(each)}" for each in CLAUDE_EVENTS]
    else:
        last = chat(0) | {"object": "chat.completion.chunk"}
        chunks = [last | {"usage": None}, *[last] * ("stream_options" in request)]
        events = [*(f"data: {json.dumps(chunk)}" for chunk in chunks), "data: [DONE]"]
    return "text/event-stream", "\n\n".join([*events, ""]).encode()


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content_type, body = answer(self.path.rpartition("/")[2], request)
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-amzn-RequestId", "11111111-2222-3333-4444-555555555555")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def url():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def client_and_request(title, url):
    if title.startswith("Claude"):
        import anthropic

        client = anthropic.Anthropic(base_url=url, api_key="dummy")
        return client, {"model": CLAUDE, "max_tokens": 50, "messages": TURN}
    if title.startswith("OpenAI"):
        import openai

        client = openai.OpenAI(base_url=url, api_key="dummy")
        return client, {"model": GPT, "input" if "Responses" in title else "messages": TURN}
    import boto3

    session = boto3.Session("dummy", "dummy", region_name="eu-west-1")
    image = {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}}
    turn = [{"role": "user", "content": [{"text": "What is this?"}, image]}]
    request = {"modelId": f"eu.anthropic.{CLAUDE}", "messages": turn}
    return session.client("bedrock-runtime", endpoint_url=url), request


@pytest.mark.parametrize("title", EXAMPLES)
def test_each_example_logs_a_line_that_is_read_in_full(title, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    client, request = client_and_request(title, url)
    before = time.time()
    exec(LOGGER + EXAMPLES[title], {"client": client, "request": request, "conversation_id": "c1"})
    client.close()

    row = read_file(tmp_path / "llm-calls.jsonl").row
    provider = {"Claude": "anthropic", "OpenAI": "openai", "Bedroc": "bedrock"}[title[:6]]
    assert (counts(row), row.flag) == ((10, 2000, 300, 40), None)
    assert (row.provider, row.model) == (provider, GPT if provider == "openai" else CLAUDE)
    assert before - 0.001 <= row.started_at / 1e6 <= time.time()
    assert (row.workload, bool(row.prompt), bool(row.latency_ms)) == ("support", True, True)
    assert not row.request_id.startswith("derived")
