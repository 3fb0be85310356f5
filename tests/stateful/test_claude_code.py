import json

import pytest

from tests.formats.reading import (
    NOON_US,
    answered,
    asked,
    counts,
    line,
    long_id,
    message,
    read_file,
    usage,
)


def seconds(rows):
    return [(row.started_at - NOON_US) // 1_000_000 for row in rows]


@pytest.mark.parametrize("fields", [{}, {"requestId": None}])
def test_blocks_make_one_call_with_the_last_output(read, fields):
    blocks = [answered(5 + n, message(output=out), **fields) for n, out in enumerate((2, 2, 75))]
    reading = read(asked(1), *blocks)
    row = reading.row
    assert (counts(row), row.request_id, row.line) == ((7, 2100, 330, 75), long_id("a"), 2)
    assert (row.session_id, row.workload, row.client_version) == ("s-1", "shop", "2.1.300")
    assert seconds([row]) == [1]


def test_a_call_starts_at_the_user_line_that_it_answers(read):
    rows = read(
        asked(1),
        answered(3, message("a")),
        asked(4),  # a tool's result, between two blocks of one message
        answered(5, message("a")),
        answered(9, message("b")),
        answered(20, message("c")),
    ).rows
    assert seconds(rows) == [1, 4, 20]


def test_subagents_have_their_own_chains(read):
    def progress(second, inner):
        return line("progress", second, data={"agentId": "x1", "message": inner})

    rows = read(
        asked(1),
        progress(2, asked(2)),
        progress(6, answered(6, message("sub"))),
        answered(7, message("old"), isSidechain=True),
        answered(8, message("main")),
    ).rows
    assert [row.agent_id for row in rows] == ["x1", "sidechain", None]
    assert seconds(rows) == [2, 7, 1]


def test_only_the_first_call_after_a_compaction_is_marked(read):
    boundary = line("system", 2, subtype="compact_boundary")
    calls = [answered(n, message(name)) for n, name in enumerate("abc")]
    rows = read(calls[0], boundary, *calls[1:]).rows
    assert [row.is_after_compaction for row in rows] == [None, True, None]


def test_lines_that_are_no_calls(read):
    reading = read(
        answered(1, message(model="<synthetic>")),
        asked(2, toolUseResult={"usage": usage()}),
        {"type": "summary", "summary": 'Count "input_tokens": 3'},
        {"type": "invented-next-year", "sessionId": "s-1"},
        {"type": "result", "session_id": "s-1", "num_turns": 2, "usage": usage()},
    )
    assert (reading.rows, reading.rejects, reading.outcome.skipped.total()) == ([], [], 5)


def test_the_project_stays_when_the_directory_changes(read):
    deeper = answered(2, message("b"), cwd="/home/dev/shop/api")
    assert {row.workload for row in read(answered(1, message()), deeper).rows} == {"shop"}
    assert read(deeper, name="-home-dev-shop/s-1/subagents/agent-1.jsonl").row.workload == "shop"


def test_a_damaged_line_is_rejected_but_a_half_written_last_one_is_not(read, tmp_path):
    whole = json.dumps(answered(1, message()))
    assert [reject.line for reject in read(whole[:-40], whole).rejects] == [1]
    path = tmp_path / "growing.jsonl"
    path.write_text(f"{whole}\n{whole[:-40]}")
    reading = read_file(path)
    assert (len(reading.rows), reading.rejects, reading.outcome.skipped.total()) == (1, [], 1)


def test_forks_and_side_questions_add_no_calls(cli, query, write_log):
    fork = {"sessionId": "s-2", "forkedFrom": {"sessionId": "s-1"}}
    aside = {"isSidechain": True, "agentId": "aside", "requestId": "req_other"}
    cli(
        "ingest",
        write_log([answered(50, message(), **fork), answered(60, message("b"), sessionId="s-2")]),
        write_log([answered(55, message(), **aside)], "aside.jsonl"),
        write_log([asked(1), answered(2, message())], "parent.jsonl"),
    )
    assert query("select session_id, agent_id, second(started_at) s from requests order by 1") == [
        {"session_id": "s-1", "agent_id": None, "s": 1},
        {"session_id": "s-2", "agent_id": None, "s": 0},
    ]


def test_a_gateways_one_id_does_not_merge_its_calls(stored):
    def call(second, session, tokens):
        response = message(uncached=tokens) | {"id": "msg_1"}
        return answered(second, response, sessionId=session, requestId=None)

    first_file = [call(1, "s-1", 5), call(2, "s-1", 5), call(9, "s-1", 6)]
    rows = stored(first_file, [call(900, "s-2", 5)])
    assert [row.uncached_tokens for row in rows] == [5, 6, 5]


def result(second, content):
    block = {"tool_use_id": "toolu_1", "type": "tool_result", "content": content}
    return line("user", second, message={"role": "user", "content": [block]})


@pytest.mark.parametrize(
    ("between", "words"),
    [
        ([result(2, 'It says "tool_reference"')], ""),
        ([asked(2)], "person"),
        ([asked(2), asked(2, isMeta=True)], "meta,person"),
        ([result(2, "Launching"), asked(2, isMeta=True, sourceToolUseID="toolu_1")], "meta,skill"),
        ([result(2, [{"type": "tool_reference", "tool_name": "Fetch"}])], "tools_loaded"),
        ([line("system", 2, subtype="microcompact_boundary")], "microcompact"),
        ([line("attachment", 2, attachment={"type": "date_change"})], "date_changed"),
        ([asked(2, isSidechain=True, agentId="other", isMeta=True)], ""),
    ],
)
@pytest.mark.parametrize("sign", [{}, {"parentUuid": None}], ids=["by line", "by block"])
def test_what_came_before_a_turn_is_kept_for_that_turn_alone(read, between, words, sign):
    first, second, third = (answered(n, message(name), **sign) for n, name in enumerate("abc"))
    rows = read(first, *between, second, third).rows
    assert [row.preceded_by for row in rows] == ["", words, ""]
    assert not any(row.is_after_compaction for row in rows)


def test_a_new_kind_of_line_is_skipped_unless_it_has_a_call(read):
    wrapper = {"type": "audit", "response": message("b")}
    reading = read(
        {"type": "file-history-delta", "messageId": "m"},
        answered(1, message(), parentUuid=None),
        {"type": "invented-next-year"},
        wrapper,
    )
    assert (len(reading.rows), reading.rejects, reading.outcome.skipped.total()) == (2, [], 2)


def test_work_trees_are_one_workload(stored):
    def session(name):
        return [answered(1, message(name), cwd=f"/src/shop/.worktrees/{name}", sessionId=name)]

    assert [row.workload for row in stored(*map(session, "123"))] == ["shop"] * 3
