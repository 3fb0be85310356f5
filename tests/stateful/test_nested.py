import base64
import json

import pytest

from tests.formats.reading import (
    NOON,
    NOON_US,
    body,
    chat,
    claude_stream,
    converse,
    counts,
    message,
)


def step(response, **fields):
    return {"role": "assistant", "extra": {"response": response}, **fields}


def server_sent(events):
    return "".join(f"event: {each['type']}\r\ndata: {json.dumps(each)}\r\n\r\n" for each in events)


def entry(text, headers=(), url="https://api.anthropic.com/v1/messages", **content):
    return {
        "startedDateTime": NOON,
        "request": {"url": url, "headers": [], "postData": {"text": json.dumps(body())}},
        "response": {"headers": list(headers), "content": {"text": text, **content}},
    }


def test_copies_merge_and_bare_usages_do_not_count(read):
    first, second = message("a"), message("b", read=2400)
    summary = {"id": "run-1", "model": first["model"], "usage": first["usage"]}
    run = {"summary": summary, "steps": [[step(first)], [step(first), step(json.dumps(second))]]}
    reading = read(run)
    assert [row.cache_read_tokens for row in reading.rows] == [2100, 2400]
    assert reading.rejects == []


def test_a_runs_total_does_not_hide_its_calls(read):
    run = {"usage": message(uncached=14)["usage"], "steps": [step(message(n)) for n in "ab"]}
    assert [row.uncached_tokens for row in read(run).rows] == [7, 7]


def test_each_file_is_a_conversation(stored):
    runs = [[{"messages": [step(chat(run + turn)) for turn in "12"]}] for run in "ab"]
    sessions = {}
    for row in stored(*runs):
        sessions.setdefault(row.session_id, set()).add(row.request_id[-2])
    assert sorted(map(sorted, sessions.values())) == [["a"], ["b"]]


def test_a_list_of_messages_is_read_and_none_is_rejected(read):
    reading = read([{"role": "user", "content": "Well?"}, step(message()), {"role": "user"}])
    assert counts(reading.row) == (7, 2100, 330, 45)


def test_a_time_is_taken_only_from_around_one_call(read):
    steps = [step(message("a"), timestamp=NOON), step(message("b"))]
    rows = read({"started_at": "2026-11-01T00:00:00Z", "steps": steps}).rows
    assert [row.started_at for row in rows] == [NOON_US, None]


def test_a_response_that_the_model_was_shown_is_no_call(read):
    shown = {"role": "tool", "content": json.dumps(message("b"))}
    assert read({"messages": [shown, step(message("a"))]}).row.request_id == message("a")["id"]


@pytest.mark.parametrize("is_base64", [False, True])
def test_a_capture_gives_its_stream_with_the_request_beside_it(read, is_base64):
    text = server_sent(claude_stream())
    packed = entry(base64.b64encode(text.encode()).decode(), encoding="base64")
    row = read({"log": {"entries": [packed if is_base64 else entry(text), entry("<html>")]}}).row
    assert (counts(row), row.started_at, row.markers_sent) == ((7, 2100, 330, 88), NOON_US, 1)


@pytest.mark.parametrize("sent", [body(), json.dumps(body())], ids=["object", "text"])
def test_a_request_logged_with_its_url_is_hashed(read, sent):
    request = {"url": "https://api.anthropic.com/v1/messages", "body": sent}
    assert read({"request": request, "response": message()}).row.prompt.marks == [1]


def test_a_body_in_base64_is_read_with_no_headers_beside_it(read):
    text = base64.b64encode(json.dumps(message()).encode()).decode()
    captured = {"response": {"status": 200, "content": {"text": text, "encoding": "base64"}}}
    assert counts(read({"log": {"entries": [captured]}}).row) == counts(read(message()).row)


def test_converse_in_a_capture_has_its_id_in_a_header_and_its_model_in_the_url(read):
    header = {"name": "x-amzn-RequestId", "value": "5f0c1d7e-2b52-4c0e-9a61-0d3b7a4e8c19"}
    host = "https://bedrock-runtime.eu-west-1.amazonaws.com"
    url = f"{host}/model/eu.anthropic.claude-sonnet-5/converse"
    row = read({"log": {"entries": [entry(json.dumps(converse()), [header], url)]}}).row
    assert (row.request_id, row.model, row.geo) == (header["value"], "claude-sonnet-5", "eu")


@pytest.mark.parametrize("step_size", [1, -1])
def test_the_copy_that_came_furthest_stands(read, step_size):
    copies = [claude_stream()[:2], claude_stream(output=88)][::step_size]
    assert counts(read({"attempts": copies}).row) == (7, 2100, 330, 88)


def test_real_trajectories_give_their_known_sums(stored, real_logs):
    rows = stored(real_logs / "gemini-openrouter" / "trajectories")
    tokens = sum(row.prompt_tokens for row in rows), sum(row.cache_read_tokens for row in rows)
    assert (len(rows), *tokens) == (248, 4_415_508, 3_483_285)
    assert len({row.session_id for row in rows}) == 8
