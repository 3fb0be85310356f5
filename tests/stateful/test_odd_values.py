"""A value of the wrong kind, anywhere in a record, never ends a run."""

import copy
import json

import pytest

from tests.formats.reading import answered, asked, chat, claude_stream, message
from tests.stateful.spans import export, gen_ai, span
from tests.stateful.test_codex import opening, token_count, usage_record
from tests.stateful.test_nested import entry, server_sent, step
from tests.stateful.test_otel import DIALECTS, conventions, numbered
from tests.stateful.test_other_agents import opencode_message, pi_answer, pi_header

ODD_VALUES = (None, "", "{'", -1, 1e300, 10**30, True, [], [[1]], {}, {"input": {}})
TEXTS = ["Be brief.", "Well?"]
GEMINI_ANSWER = {"id": "b", "type": "gemini", "tokens": {"input": 9, "output": 3, "tool": 1}}
ROUTING = {"hidden_params": json.dumps({"model_id": "a"}), "litellm.model_group": "pool"}
# Each is a file's first line, and a record whose every value is replaced in turn.
LOGS = {
    "claude_code": (asked(1, parentUuid=None), answered(2, message())),
    "codex count": (opening("main")[0], token_count(5, 900, 900)),
    "codex record": (opening("main")[0], usage_record(5, 900, "resp_1")),
    "codex header": (opening("main")[0], opening("019d0000-0001-7", forked_from_id="main")[0]),
    "pi": (pi_header("s-1"), pi_answer(1)),
    "opencode": (
        {"info": {"id": "ses_1"}},
        {"info": {"id": "ses_1"}, "messages": [opencode_message(9)]},
    ),
    "gemini_cli": ({"sessionId": "s-1", "projectHash": "ab"}, GEMINI_ANSWER),
    "stream": (claude_stream()[0], claude_stream()[3]),
    "streams": (chat(), {"runs": [claude_stream(), [step(chat()), step(chat())]]}),
    "capture": (
        chat(),
        {"log": {"entries": [entry(server_sent(claude_stream()), [{"name": "a"}])]}},
    ),
    "spans": (
        export(span(9, gen_ai(900)), scope="other"),
        export(
            span(1, DIALECTS["ai sdk 6"] | conventions(TEXTS, 1), parent=9),
            span(2, DIALECTS["litellm"] | ROUTING | numbered(TEXTS, 1)),
        ),
    ),
}


def paths_in(value, path=()):
    members = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, part in members:
        yield (*path, key)
        yield from paths_in(part, (*path, key))


def with_value(record, path, value):
    holder = changed = copy.deepcopy(record)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return changed


@pytest.mark.parametrize(("first", "record"), LOGS.values(), ids=LOGS)
def test_the_records_after_odd_ones_are_still_read(read, first, record):
    odd = [with_value(record, path, value) for path in paths_in(record) for value in ODD_VALUES]
    rows = read(first, *odd, chat("last")).rows
    assert chat("last")["id"] in {row.request_id for row in rows}
