"""Logs whose causes are known: planted cases, and traffic through real gateways and tracers."""

import pytest

from tests.cache.public_logs import ingested

MAIN_CAUSES = """
    select workload, arg_max((cause, detail), (tokens, cause))
    from (select workload, cause, detail, sum(lost_tokens) as tokens from misses group by all)
    group by workload
"""


@pytest.mark.parametrize(
    ("name", "cause", "detail", "count"),
    [
        ("output-schema", "prefix_changed", "settings", 36),
        ("nonce", "prefix_changed", "nonce", 56),
        ("markers-dropped", "not_enabled", "markers_dropped", 56),
        ("router-forgets", "rerouted", None, 24),
        ("no-breakpoints", "breakpoint", "growing_message", 56),
    ],
)
def test_planted_cases(case_logs, tmp_path, name, cause, detail, count):
    store = ingested(case_logs / "causes" / f"{name}.jsonl.xz", tmp_path)
    # The conversations lie far apart, so their shared head expires in between.
    query = "select cause, detail, count(*) from misses where cause != 'expired' group by all"
    assert store.rows(query) == [{"cause": cause, "detail": detail, "count_star()": count}]


def test_every_litellm_workload_gets_its_true_cause(producer_logs, tmp_path):
    ingested(producer_logs / "litellm" / "messages-slow.jsonl.xz", tmp_path)
    store = ingested(producer_logs / "litellm" / "callback.json.xz", tmp_path)
    found = dict(row.values() for row in store.rows(MAIN_CAUSES))
    expired = ("chat-slow", "messages-slow", "chat-1h", "messages-1h", "pass-1h")
    timestamps = ("chat", "gpt", "injected", "pass", "responses")
    assert found == {
        **dict.fromkeys(expired, ("expired", None)),
        **dict.fromkeys(("chat-pool", "chat-pool-nosession", "fallback"), ("rerouted", None)),
        **{f"{name}-timestamp": ("prefix_changed", "timestamp") for name in timestamps},
        # LiteLLM leaves this endpoint's system prompt out of its log.
        "messages-timestamp": ("prefix_changed", None),
        "chat-toolorder": ("prefix_changed", "tool_order"),
        "chat-unmarked": ("not_enabled", None),
    }


@pytest.mark.parametrize(
    ("tracer", "detail"),
    [("openllmetry", "timestamp"), ("openinference", "timestamp"), ("genai", None)],
)
def test_a_timestamp_is_found_in_traces(producer_logs, tmp_path, tracer, detail):
    store = ingested(producer_logs / "otel" / f"{tracer}.otlp.jsonl.xz", tmp_path)
    rows = store.rows("select distinct cause, detail from misses where cause != 'expired'")
    assert rows == [{"cause": "prefix_changed", "detail": detail}]
