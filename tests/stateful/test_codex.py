import pytest

from tests.formats.reading import NOON_EPOCH as NOON
from tests.formats.reading import counts


def rollout_line(kind, seconds, /, **payload):
    timestamp = f"2026-11-03T12:{int(seconds) // 60:02}:{seconds % 60:06.3f}Z"
    return {"timestamp": timestamp, "type": kind, "payload": payload}


def opening(thread, seconds=0, model="gpt-5.6-terra", **meta):
    return [
        rollout_line("session_meta", seconds, id=thread, cwd="C:\\src\\shop", **meta),
        rollout_line("turn_context", seconds, model=model),
    ]


def usage(tokens, **others):
    return {"input_tokens": tokens, "cached_input_tokens": 0, "output_tokens": 0} | others


def token_count(seconds, total, last=None, **others):
    info = {"total_token_usage": usage(total, **others)}
    if last is not None:
        info["last_token_usage"] = usage(last, **others)
    return rollout_line("event_msg", seconds, type="token_count", info=info)


def usage_record(seconds, tokens, response, thread="main"):
    payload = {"thread_id": thread, "response_id": response, "usage": usage(tokens)}
    return rollout_line("token_usage_record", seconds, **payload)


def item(seconds, kind, role=None):
    return rollout_line("response_item", seconds, type=kind, role=role)


@pytest.fixture
def ingested(cli, query, write_log):
    def ingest(*rollouts, sql="select prompt_tokens from requests order by all"):
        cli("ingest", *(write_log(lines, f"{n}.jsonl") for n, lines in enumerate(rollouts)))
        return [tuple(row.values()) for row in query(sql)]

    return ingest


def test_writes_lie_inside_the_input_and_are_priced(ingested):
    count = token_count(5, 20_000, 20_000, cached_input_tokens=8000, cache_write_input_tokens=4000)
    sql = "select r.uncached_tokens, input_usd from requests r join costs using (request_id)"
    dollars = (8000 * 2 + 8000 * 0.2 + 4000 * 2.5) / 1e6
    assert ingested([*opening("main"), count], sql=sql) == [(8000, pytest.approx(dollars))]


@pytest.mark.parametrize(("model", "written"), [("gpt-5.6-terra", None), ("gpt-5.4", 0)])
def test_unlogged_writes_are_unknown_only_where_the_model_has_any(read, model, written):
    [row] = read(*opening("main", model=model), token_count(5, 7000, 7000)).rows
    assert (counts(row), row.model, row.workload) == ((7000, 0, written, 0), model, "shop")


@pytest.mark.parametrize("has_last", [True, False])
def test_a_repeated_total_is_no_call_and_a_reset_one_is(ingested, has_last):
    events = [(250, 250), (250, 250), (900, 650), (250, 250)]
    lines = [
        token_count(10 * n, total, last if has_last else None)
        for n, (total, last) in enumerate(events)
    ]
    empty = rollout_line("event_msg", 1, type="token_count", info=None)
    assert ingested([*opening("main"), empty, *lines]) == [(250,), (250,), (650,)]


@pytest.mark.parametrize("replayed_at", [(100.001, 100.002), (103, 107)])
def test_a_forks_replay_adds_no_call_and_moves_none(ingested, replayed_at):
    older, newer = "019a-main", "019b-fork"  # thread ids sort by age
    parent = [*opening(older), token_count(10, 200, 200), token_count(20, 700, 500)]
    replay = [token_count(replayed_at[0], 200, 200), token_count(replayed_at[1], 700, 500)]
    fork = [*opening(newer, 100, forked_from_id=older), *replay, token_count(120, 1300, 600)]
    sql = f"select prompt_tokens, epoch(started_at) - {NOON}, session_id from requests order by 2"
    assert ingested(fork, parent, sql=sql) == [
        (200, 10, older),
        (500, 20, older),
        (600, 120, newer),
    ]


def test_a_fork_of_a_fork_shares_the_calls_of_both_ancestors(ingested):
    first, second, third = ((200, 200), (700, 500), (1300, 600))
    main = [*opening("main"), token_count(10, *first)]
    fork = [*opening("fork", 50, forked_from_id="main"), *opening("main", 50)]
    deeper = [*opening("deeper", 90, forked_from_id="fork"), *fork]
    fork += [token_count(50, *first), token_count(60, *second)]
    deeper += [token_count(90, *first), token_count(90, *second), token_count(99, *third)]
    assert ingested(main, fork, deeper) == [(200,), (500,), (600,)]


def test_unrelated_threads_with_equal_counts_stay_apart(ingested):
    one, other = ([*opening(thread), token_count(5, 300, 300)] for thread in ("one", "other"))
    assert ingested(one, other) == [(300,), (300,)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_call_in_both_forms_counts_once_under_its_response_id(read, step):
    lines = opening("main")
    for n in (1, 2):
        lines += [usage_record(n, 400, f"resp_{n}"), token_count(n, 400 * n, 400)][::step]
    assert [row.request_id for row in read(*lines).rows] == ["resp_1", "resp_2"]


def test_a_new_fork_does_not_count_its_parents_calls_in_either_form(ingested):
    parent = [*opening("main"), usage_record(9, 200, "resp_1"), token_count(9, 200, 200)]
    for name, replay in (("a", token_count(60, 200, 200)), ("b", usage_record(60, 200, "resp_1"))):
        fork = [*opening(name, 60, forked_from_id="main", cli_version="0.160.0"), replay]
        assert ingested(parent, fork) == [(200,)]


def test_a_call_starts_at_the_last_input_before_its_first_output(read):
    lines = [
        *opening("main"),
        *(item(3, "message", "user"), item(6, "function_call"), item(8, "function_call_output")),
        token_count(8, 100, 100),
        *(item(12, "reasoning"), item(13, "message", "assistant"), token_count(14, 300, 200)),
        token_count(30, 600, 300),
    ]
    assert [row.started_at / 1e6 - NOON for row in read(*lines).rows] == [3, 8, 30]


def test_settings_compaction_and_subagents_are_carried_to_the_row(read):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}
    settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}
    lines = [
        *opening("helper", source=source),
        rollout_line("event_msg", 1, **settings),
        token_count(5, 900, 900),
        rollout_line("compacted", 6, latest_token_usage_record={"usage": usage(900)}),
        token_count(6, 901, 0, total_tokens=300),
        token_count(9, 1200, 300),
    ]
    assert [
        (row.prompt_tokens, row.is_after_compaction, row.tier, row.session_id, row.agent_id)
        for row in read(*lines).rows
    ] == [(900, None, "priority", "main", "helper"), (300, True, "priority", "main", "helper")]


def test_a_fork_of_a_fork_that_names_only_its_parent_counts_once(ingested):
    first, second, third = ((200, 200), (700, 500), (1300, 600))
    main = [*opening("main"), token_count(10, *first)]
    fork = [*opening("fork", 50, forked_from_id="main"), token_count(50, *first)]
    deeper = [*opening("deeper", 90, forked_from_id="fork"), token_count(90, *first)]
    fork += [token_count(60, *second)]
    deeper += [token_count(90, *second), token_count(99, *third)]
    assert ingested(deeper, fork, main) == [(200,), (500,), (600,)]


def test_a_turn_older_than_its_thread_is_a_replay_however_slowly_it_was_written(read):
    def made_at(milliseconds):
        return f"019d0000-{milliseconds:04x}-7000-8000-000000000000"

    rows = read(
        *opening(made_at(500), forked_from_id=made_at(100)),
        rollout_line("turn_context", 3, turn_id=made_at(200)),
        token_count(6, 200, 200),
        rollout_line("turn_context", 9, turn_id=made_at(600)),
        token_count(12, 700, 500),
    ).rows
    assert [row.prompt_tokens for row in rows] == [500]


def test_a_pruned_call_does_not_return_when_its_fork_grows(cli, query, write_log):
    def next_day(line):
        return line | {"timestamp": line["timestamp"].replace("11-03", "11-09")}

    main = write_log([*opening("main"), token_count(10, 200, 200)], "main.jsonl")
    lines = [*opening("fork", forked_from_id="main"), token_count(0, 200, 200)]
    lines += [token_count(20, 700, 500)]
    cli("ingest", main, write_log(map(next_day, lines), "fork.jsonl"))
    cli("prune", "--before", "2026-11-05")
    lines += [token_count(30, 1300, 600)]
    cli("ingest", main, write_log(map(next_day, lines), "fork.jsonl"))
    rows = query("select prompt_tokens from requests order by all")
    assert [row["prompt_tokens"] for row in rows] == [500, 600]


def test_what_changed_between_turns_is_kept(read):
    def turn(seconds, effort, policy):
        context = rollout_line("turn_context", seconds, effort=effort, sandbox_policy=policy)
        return [context, rollout_line("event_msg", seconds, type="user_message")]

    rows = read(
        opening("main")[0],
        *(*turn(1, "low", "read-only"), token_count(2, 100, 100), token_count(3, 300, 200)),
        *(*turn(4, "high", "read-only"), token_count(5, 600, 300)),
        *(*turn(6, "high", "full"), token_count(7, 1000, 400)),
    ).rows
    words = ["person", "", "effort_changed,person", "person,settings_changed"]
    assert [row.preceded_by for row in rows] == words


def test_the_repository_names_the_workload_in_any_work_tree(read):
    meta = {"cwd": "/src/second", "git": {"repository_url": "git@example.com:team/shop.git"}}
    opened = rollout_line("session_meta", 0, id="main", **meta)
    assert read(opened, token_count(5, 100, 100)).row.workload == "shop"


@pytest.mark.parametrize(
    ("folder", "calls", "tokens"),
    [
        ("codex", 2914, [312_848_190, 288_883_712, 1_052_738]),
        ("codex-gpt-5.6", 698, [81_503_851, 79_537_664, 239_836]),
    ],
)
def test_real_rollouts_give_their_known_sums(cli, query, real_logs, folder, calls, tokens):
    cli("ingest", real_logs / folder)
    sums = "sum(prompt_tokens), sum(cache_read_tokens), sum(output_tokens)"
    [row] = query(f"select count(*), count(started_at), count(model), {sums} from requests")
    assert list(row.values()) == [calls, calls, calls, *tokens]
