import gzip
import json

import pytest

from tests.prompts.bodies import (
    MARK,
    POINT,
    RULES,
    assistant,
    call,
    claude,
    prose,
    result,
    text,
    tool,
    user,
)

MANUAL = prose("manual", 2000)
OPENING = [user(text("When is low tide?")), assistant(text("At noon."))]
QUESTIONS = ("When is low tide?", "How deep is the harbour?")
TIMES = ("2026-12-01T09:59:58Z", "2026-12-01T10:00:41Z")
IDS = ("5d0c2a7e-91b4-4c3f-8a66-0f3e7b21c9d4", "e3b8f190-27ad-4e55-b0c1-6a94d2c7f318")


def turn(words):
    return user(text(words, MARK))


def chat(model, system, question):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return {"model": model, "messages": messages}


def converse(system):
    return {"system": [{"text": system}, POINT], "messages": [user({"text": "Tide?"})]}


def fan_out(count):
    numbers = range(count)
    results = [result(n) | (MARK if n == count - 1 else {}) for n in numbers]
    return [user(text("Tide?")), assistant(*map(call, numbers)), user(*results)]


def small_talk(blocks):
    return claude(user(text("Tide?")), assistant(*[text("Hmm.")] * (blocks - 1)), turn("Well?"))


@pytest.fixture
def audit(cli, write_log):
    def run(bodies, *options, status=3):
        output = cli("audit", write_log(bodies), "--json", *options, status=status).stdout
        return json.loads(output)["cases"]

    return run


FAULTS = {
    "timestamp": (
        [claude(system=f"Now: {time}. {RULES}") for time in TIMES],
        [("timestamp", "system[0], byte 16")],
    ),
    "timestamp between markers": (
        [claude(turn("Tide?"), system=[text(RULES, MARK), text(time)]) for time in TIMES],
        [("timestamp", "system[1], byte 11")],
    ),
    "random id in a tool": (
        [claude(tools=[tool("tide") | {"description": f"Run {run}"}]) for run in IDS],
        [("random_id", "tools[0].description, byte 4")],
    ),
    "tool order": (
        [claude(tools=list(map(tool, names))) for names in ("abc", "acb")],
        [("tool_order", "tools[1]")],
    ),
    "tool added": (
        [claude(tools=list(map(tool, names))) for names in ("ab", "abc")],
        [("tools", "tools[2]")],
    ),
    "several at once": (
        [
            claude(tools=[tool("a"), tool("b")], system=f"{TIMES[0]} {IDS[0]} {RULES}"),
            claude(
                tools=[tool("b"), tool("a", ("days", "city"))],
                system=f"{TIMES[1]} {IDS[1]} {RULES}",
            ),
        ],
        [
            ("tool_order", "tools[0]"),
            ("key_order", "tools[1].input_schema.properties"),
            ("timestamp", "system[0], byte 11"),
            ("random_id", "system[0], byte 21"),
        ],
    ),
    "key order in history": (
        [
            claude(OPENING[0], assistant(call(1, a=1, b=2)), user(result(1) | MARK)),
            claude(
                OPENING[0], assistant(call(1, b=2, a=1)), user(result(1)), *OPENING[1:], turn("Ta")
            ),
        ],
        [("key_order", "messages[1].content[0].input")],
    ),
    "system edited": (
        [claude(system=f"{RULES}Be {manner}.") for manner in ("brief", "kind")],
        [("system", "system[0], byte 6,003")],
    ),
    "nothing in common": (
        [claude(system=prose(word, 1500)) for word in ("ebb", "flood", "slack")],
        [("system", "system[0], byte 4")],
    ),
    "an edit right after a timestamp": (
        [claude(system=f"{TIMES[0]}. {RULES}"), claude(system=f"{TIMES[1]}! {RULES}")],
        [("timestamp", "system[0], byte 11"), ("system", "system[0], byte 20")],
    ),
    "history edited": (
        [
            claude(*OPENING, turn("Sure?")),
            claude(user(text("When is high tide?")), OPENING[1], user(text("Sure?")), turn("And?")),
        ],
        [("history", "messages[0].content[0], byte 8")],
    ),
    "setting changed": (
        [
            claude(*OPENING, turn("Sure?")),
            claude(*OPENING, turn("Sure?"), tool_choice={"type": "any"}),
        ],
        [("settings", "tool_choice")],
    ),
    "model changed": ([claude(), claude(model="claude-opus-5")], [("model", "model")]),
    "only the question is marked": (
        [claude(turn(question), system=[text(RULES)]) for question in QUESTIONS],
        [("after_varying_content", "system[0]")],
    ),
    "question before the document": (
        [claude(user(text(question), text(MANUAL, MARK))) for question in QUESTIONS],
        [("after_varying_content", "messages[0].content[0], byte 0")],
    ),
    "question in the document's block": (
        [claude(turn(MANUAL + question)) for question in QUESTIONS],
        [("after_varying_content", "messages[0].content[0], byte 8,000")],
    ),
    "document past the last marker": (
        [claude(user(text(MANUAL), text(question))) for question in QUESTIONS],
        [("unmarked_content", "messages[0].content[0]")],
    ),
    "under the minimum": ([claude(system=prose("rule", 800))] * 2, [("too_short", "system[0]")]),
    "under this model's minimum": (
        [claude(model="claude-haiku-4-5")] * 2,
        [("too_short", "system[0]")],
    ),
    "short head before long questions": (
        [claude(turn(prose(word, 900)), system=prose("rule", 800)) for word in ("ebb", "flood")],
        [("too_short", "system[0]")],
    ),
    "no marker": (
        [claude(user(text(question)), system=[text(RULES)]) for question in QUESTIONS],
        [("not_enabled", "system[0]")],
    ),
    "20 blocks since the last marker": (
        [claude(turn("Tide?")), small_talk(20)],
        [("beyond_lookback", "messages[2].content[0]")],
    ),
    "parallel calls on Bedrock": (
        [
            claude(*turns, model="us.anthropic.claude-sonnet-5")
            for turns in ([turn("Tide?")], fan_out(12))
        ],
        [("beyond_lookback", "messages[2].content[11]")],
    ),
    "Chat Completions": (
        [chat("gpt-4.1", f"{time} {RULES}", "Tide?") for time in TIMES],
        [("timestamp", "messages[0].content, byte 11")],
    ),
    "Responses": (
        [{"model": "gpt-4.1", "instructions": f"{run} {RULES}", "input": "Tide?"} for run in IDS],
        [("random_id", "instructions, byte 0")],
    ),
}

HEALTHY = {
    "the same request": [claude()] * 2,
    "new questions": [claude(user(text(question))) for question in QUESTIONS],
    "new marked questions": [claude(turn(question)) for question in QUESTIONS],
    "a growing conversation": [claude(turn("When is low tide?")), claude(*OPENING, turn("Sure?"))],
    "a retried turn": [claude(*OPENING, turn(question)) for question in QUESTIONS],
    "the time after the last marker": [
        claude(system=[text(RULES, MARK), text(time)]) for time in TIMES
    ],
    "the time in the question": [claude(turn(f"{time}: tide?")) for time in TIMES],
    "a profile for each user": [
        claude(turn(question), system=[text(RULES, MARK), text(name)])
        for name, question in zip(("Ann", "Bo"), QUESTIONS, strict=True)
    ],
    "19 blocks since the last marker": [claude(turn("Tide?")), small_talk(19)],
    "parallel calls on the Claude API": [claude(turn("Tide?")), claude(*fan_out(12))],
    "automatic caching": [chat("gpt-4.1", RULES, question) for question in QUESTIONS],
    "a model that takes no markers": [chat("llama-4", RULES, question) for question in QUESTIONS],
    "a question after the document": [
        chat("gpt-4.1", RULES, MANUAL + question) for question in QUESTIONS
    ],
    "two applications in one log": [
        claude(user(text(question)), system=system)
        for question in QUESTIONS
        for system in (RULES, MANUAL)
    ],
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_where_it_is(audit, name):
    bodies, expected = FAULTS[name]
    [case] = audit(bodies)
    assert [(finding["kind"], finding["place"]) for finding in case["findings"]] == expected


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_requests_pass(audit, name):
    assert audit(HEALTHY[name], status=0) == []


def test_the_report_shows_the_values_the_order_and_the_field(cli, tmp_path):
    for name, time in zip("ab", TIMES, strict=True):
        body = claude(tools=[tool("tide")], system=f"\x1b[2J{time} {RULES}")
        (tmp_path / f"{name}.json").write_text(json.dumps(body, indent=2), encoding="utf-8-sig")
    output = cli("audit", "a.json", "b.json", status=3).stdout
    assert output.startswith("b.json:1, compared with a.json:1\n")
    assert f"later:   \\x1b[2J{TIMES[1]} The rulebook" in output
    order = output.split("Corrected order of assembly\n")[1].splitlines()[:4]
    for step, words in zip(
        order, ("tools[0]", "<- marker", "from system[0]", "new turn"), strict=True
    ):
        assert words in step
    assert "Watch usage.cache_read_input_tokens" in output


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (converse, "usage.cacheReadInputTokens"),
        (lambda system: chat("gpt-4.1", system, "Hi"), "usage.prompt_tokens_details.cached_tokens"),
        (
            lambda system: {"model": "gpt-5.6-terra", "instructions": system, "input": "Hi"},
            "usage.input_tokens_details.cached_tokens",
        ),
    ],
)
def test_the_field_to_watch_is_that_of_the_api(audit, make, field):
    [case] = audit([make(f"{time} {RULES}") for time in TIMES])
    assert case["watch"] == field


@pytest.mark.parametrize(
    "wrap",
    [
        lambda body: {"timestamp": TIMES[0], "request": body, "response": {}},
        lambda body: {"request": json.dumps(body)},
        lambda body: {"custom_id": "one", "params": body},
        lambda body: {"modelId": "anthropic.claude-sonnet-5", "input": {"inputBodyJson": body}},
        lambda body: {"messages": body["messages"], "model_parameters": {"system": body["system"]}},
        lambda body: {"log": json.dumps({"request": body}), "stream": "stdout"},
    ],
)
def test_bodies_are_found_in_wrappers(cli, tmp_path, wrap):
    records = [wrap(claude(system=f"{time} {RULES}")) for time in TIMES]
    (tmp_path / "calls.gz").write_bytes(gzip.compress(json.dumps(records).encode()))
    assert "timestamp at system[0]" in cli("audit", "calls.gz", status=3).stdout


def test_a_recurring_fault_is_one_finding_among_other_traffic(audit):
    bodies = [
        body
        for minute in range(10, 15)
        for body in (claude(system=f"At 09:{minute}. {RULES}"), claude(system=MANUAL))
    ]
    [case] = audit(bodies)
    assert (case["compared_with"], case["request"]) == ("log.jsonl:1", "log.jsonl:3")
    assert [(found["kind"], found["requests"]) for found in case["findings"]] == [("timestamp", 4)]


def test_the_model_option_gives_converse_its_minimum(audit, cli):
    [case] = audit([converse(RULES)] * 2, "--model", "claude-haiku-4-5")
    assert "4,096" in case["findings"][0]["note"]
    assert "Minimum length not checked" in cli("audit", "log.jsonl").stderr


def test_too_little_to_compare_never_passes(cli, write_log):
    one = write_log([claude()], "one.json")
    assert "two or more" in cli("audit", one, status=2).stderr
    for name, record in {
        "usage.json": {"usage": {}},
        "cut.json": claude(system="[redacted]"),
    }.items():
        error = cli("audit", one, one, write_log([record], name), status=1).stderr
        assert f"{name} holds no whole request body" in error


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (
            "question before the document",
            [("content: messages[0].content[1] (", True), ("from messages[0].content[0]", False)],
        ),
        (
            "20 blocks since the last marker",
            [("unchanged: messages[0].content[0] (", True), ("The new turn", True)],
        ),
    ],
)
def test_the_corrected_order_places_the_markers(audit, name, steps):
    [case] = audit(FAULTS[name][0])
    for step, (words, is_marked) in zip(case["corrected_order"][1:], steps, strict=True):
        assert words in step
        assert step.endswith("<- marker") == is_marked


@pytest.mark.parametrize(
    ("opening", "status"),
    [
        ("Current time: 2027-01-04 14:25.", 3),
        ("It is now 2:25 PM.", 3),
        ("We open at 09:00 and close at 17:30.", 2),
        ("We are currently open from 09:00.", 2),
        ("Write the current time in a format such as 14:25.", 2),
        ("Today is 4 January 2027.", 2),
    ],
)
def test_one_body_shows_the_present_time_in_its_prefix(cli, write_log, opening, status):
    result = cli("audit", write_log([claude(system=f"{opening} {RULES}")]), status=status)
    assert ("timestamp at system[0]" in result.stdout) == (status == 3)


@pytest.mark.parametrize(
    ("names", "kinds"),
    [
        (["audit/same-minute-1.json", "audit/same-minute-2.json"], {"timestamp"}),
        (["audit/citations.jsonl.xz"], {"settings"}),
        (["audit/default-effort.jsonl.xz"], set()),
        (["audit/nova-inline-marker.jsonl.xz"], set()),
        (["causes/output-schema.jsonl.xz"], {"settings"}),
        (["causes/nonce.jsonl.xz"], {"random_id"}),
        (["causes/no-breakpoints.jsonl.xz"], {"after_varying_content"}),
    ],
)
def test_cases_modelled_on_public_reports(cli, case_logs, names, kinds):
    paths = [case_logs / name for name in names]
    cases = json.loads(cli("audit", *paths, "--json", status=3 if kinds else 0).stdout)["cases"]
    assert {finding["kind"] for case in cases for finding in case["findings"]} == kinds
