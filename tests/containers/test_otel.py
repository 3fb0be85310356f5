import pytest

from tests.containers.records import NOON, counts, export, gen_ai, key_values, read_file, span

INSTRUMENTATION = "opentelemetry.instrumentation."


@pytest.mark.parametrize(
    ("scope", "uncached"),
    [
        ("my.own.tracer", 500),
        (INSTRUMENTATION + "anthropic", 500),
        (INSTRUMENTATION + "openai_v2", 500),
        (INSTRUMENTATION + "bedrock", 5000),
        (INSTRUMENTATION + "botocore.bedrock-runtime", 5000),
    ],
)
def test_the_tracer_decides_whether_the_input_holds_the_cache(read, scope, uncached):
    [row] = read([export(span(1, gen_ai(5000, 4000, 500), end=2), scope=scope)]).rows
    assert (counts(row), row.flag) == ((uncached, 4000, 500, 40), None)
    assert (row.started_at, row.latency_ms, row.workload) == (NOON * 10**6, 2000, "planner")


def test_an_input_below_its_cache_counts_cannot_hold_them_and_is_flagged(read):
    [row] = read([export(span(1, gen_ai(30, 4000, 500)))]).rows
    assert row.prompt_tokens == 4530
    assert "exceed" in row.flag


@pytest.mark.parametrize(("method", "known"), [("Converse", 0), ("InvokeModel", None)])
def test_absent_cache_counts_are_zero_only_where_the_tracer_would_have_seen_them(
    read, method, known
):
    attributes = gen_ai(900) | {"rpc.method": method}
    [row] = read([export(span(1, attributes), scope=INSTRUMENTATION + "botocore")]).rows
    assert counts(row) == (900, known, known, 40)


def test_openinference_names(read):
    tokens = {"prompt": 900, "completion": 7}
    tokens |= {"prompt_details.cache_read": 600, "prompt_details.cache_write": 200}
    attributes = {f"llm.token_count.{name}": count for name, count in tokens.items()}
    [row] = read([export(span(1, attributes | {"llm.model_name": "claude-sonnet-5"}))]).rows
    assert (counts(row), row.provider) == ((100, 600, 200, 7), "anthropic")


def test_claude_codes_span_and_event_are_one_exclusive_call(cli, query, write_log):
    attributes = {"model": "claude-sonnet-5", "request_id": "req_" + "a" * 24, "duration_ms": 4000}
    attributes |= {"input_tokens": 9000, "cache_read_tokens": 70, "cache_creation_tokens": 5}
    event = {"timeUnixNano": str((NOON + 4) * 10**9), "attributes": key_values(attributes)}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [event]}]}]}
    traces = export(span(1, attributes, end=4), scope="com.anthropic.claude_code.tracing")
    for record in (logs, traces):
        cli("ingest", write_log([record], f"{next(iter(record))}.json"))
        sql = "select prompt_tokens, epoch(started_at) as start from requests"
        assert query(sql) == [{"prompt_tokens": 9075, "start": NOON}]


@pytest.mark.parametrize("operation", ["invoke_agent", None])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("is_one_export", [True, False])
def test_a_roll_up_is_not_added_to_its_calls(read, operation, step, is_one_export):
    spans = [
        span(3, gen_ai(250, output=5), parent=2),
        span(4, gen_ai(650, output=6), parent=2),
        span(2, {"step": "plan"}, parent=1),
        span(1, gen_ai(900, output=11, operation_name=operation)),
    ][::step]
    result = read([export(*spans)] if is_one_export else list(map(export, spans)))
    assert sorted(row.prompt_tokens for row in result.rows) == [250, 650]
    assert result.outcome.skipped.total() == 2


def test_a_call_made_by_a_tool_does_not_hide_the_call_that_asked_for_it(read):
    spans = [
        span(4, gen_ai(0, output=0), parent=1),
        span(3, gen_ai(250), parent=2),
        span(2, {"gen_ai.operation.name": "execute_tool"}, parent=1),
        span(1, gen_ai(900)),
    ]
    assert [row.prompt_tokens for row in read([export(*spans)]).rows] == [250, 900]


def test_two_tracers_around_one_call_give_one_row_with_what_either_knew(read):
    inner = export(span(2, gen_ai(30), parent=1), scope=INSTRUMENTATION + "botocore")
    [row] = read([inner, export(span(1, gen_ai(2330, 2000, 300)))]).rows
    assert counts(row) == (30, 2000, 300, 40)


def test_two_tracers_side_by_side_give_one_row_but_two_equal_calls_give_two(read):
    first = export(span(1, gen_ai(800), start=1, end=5))
    twin = export(span(2, gen_ai(800), start=0, end=6), scope="other")
    later = export(span(3, gen_ai(800), start=7, end=9), scope="other")
    parallel = export(span(4, gen_ai(800), start=7, end=9), scope="other")
    assert len(read([first, twin]).rows) == 1
    assert len(read([first, later, parallel]).rows) == 3


def test_an_impossible_count_rejects_its_span_alone(read):
    result = read([export(span(1, gen_ai(-4)), span(2, gen_ai(70)))])
    assert [row.prompt_tokens for row in result.rows] == [70]
    assert result.reasons == [(1, "in a span, input_tokens is negative")]


def test_a_bedrock_profile_is_kept_from_the_model_asked_for(read):
    models = {"request_model": "eu.anthropic.claude-sonnet-5", "response_model": "claude-sonnet-5"}
    [row] = read([export(span(1, gen_ai(70, **models)))]).rows
    assert (row.provider, row.model, row.geo) == ("bedrock", "claude-sonnet-5", "eu")


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("otlp_tempo_export_with_batches", [2256, 2392]),
        ("otlp_rag_earnings_agent", [629]),
        ("otlp_smol_deep_research_agent", [941, 2711, 1453, 2912, 3841, 6094]),
    ],
)
def test_real_exports_give_each_call_once(real_logs, name, prompts):
    result = read_file(real_logs / "format-samples" / f"{name}.json")
    assert ([row.prompt_tokens for row in result.rows], result.rejects) == (prompts, [])
