import pytest

from tests.formats.reading import NOON, NOON_US, claude_stream, counts, long_id, message, usage


def test_a_bare_message_has_counts_and_no_time(read):
    row = read(message(service_tier="standard", inference_geo="us")).row
    assert counts(row) == (7, 2100, 330, 45)
    assert (row.request_id, row.started_at, row.line) == (long_id("a"), None, 1)
    assert (row.provider, row.model) == ("anthropic", "claude-sonnet-5")
    assert (row.tier, row.geo) == ("standard", "us")


def test_writes_keep_their_ttls(read):
    split = {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 20_000}
    row = read(message(written=30_000, cache_creation=split)).row
    assert (row.write_5m_tokens, row.write_1h_tokens, row.flag) == (10_000, 20_000, None)


def test_ttl_parts_above_the_total_are_scaled_and_flagged(read):
    split = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 300}
    row = read(message(written=200, cache_creation=split)).row
    assert (row.write_5m_tokens, row.write_1h_tokens) == (50, 150)
    assert "exceed" in row.flag


@pytest.mark.parametrize(
    "logged", [usage(40, None, None, 0), {"input_tokens": 40, "output_tokens": 0}]
)
def test_missing_cache_counts_are_unknown_not_zero(read, logged):
    assert counts(read(message() | {"usage": logged}).row) == (40, None, None, 0)


def test_the_tier_is_the_one_served_not_the_one_asked_for(read):
    slow = {"request": {"speed": "fast"}, "response": message(service_tier="standard")}
    rows = read(slow, message("b", speed="fast", service_tier="standard")).rows
    assert [row.tier for row in rows] == ["standard", "fast"]


@pytest.mark.parametrize(
    ("prefix", "provider"), [("msg_bdrk_", "bedrock"), ("msg_vrtx_", "google")]
)
def test_the_id_shows_the_cloud(read, prefix, provider):
    assert read(message() | {"id": long_id("a", prefix)}).row.provider == provider


def test_diagnostics_are_kept(read):
    reason = {"type": "tools_changed", "cache_missed_input_tokens": 1900}
    row = read(message() | {"diagnostics": {"cache_miss_reason": reason}}).row
    assert (row.miss_reason, row.missed_tokens) == ("tools_changed", 1900)


def test_advisor_and_compaction_iterations_are_calls_of_their_own(read):
    iterations = [
        usage(100, 0, 9000, 70, type="compaction"),
        usage(20, 0, 0, 4, type="message"),
        usage(20_000, 0, 0, 12, type="advisor_message", model="claude-opus-5"),
        usage(30, 0, 0, 6, type="message"),
    ]
    response = message(uncached=50, read=0, written=0, output=10, iterations=iterations)
    main, compaction, advisor = read({"timestamp": NOON, "app": "shop", "response": response}).rows
    assert (counts(main), main.context_tokens, main.agent_id) == ((50, 0, 0, 10), 30, None)
    assert (counts(compaction), compaction.model) == ((100, 0, 9000, 70), "claude-sonnet-5")
    assert (counts(advisor), advisor.model) == ((20_000, 0, 0, 12), "claude-opus-5")
    assert (advisor.agent_id, advisor.workload, advisor.started_at) == ("advisor", "shop", NOON_US)
    assert advisor.request_id == long_id("a") + ":advisor-3"


def test_batch_results_count_only_successes(read):
    reading = read(
        {"custom_id": "1", "result": {"type": "succeeded", "message": message()}},
        {"custom_id": "2", "result": {"type": "errored", "error": {"type": "error"}}},
        {"custom_id": "3", "result": {"type": "expired"}},
    )
    assert (counts(reading.row), reading.row.tier) == ((7, 2100, 330, 45), "batch")
    assert reading.outcome.skipped == {"failed call": 2}


LAYOUTS = {
    "list": lambda events: [events],
    "wrapped list": lambda events: [{"timestamp": NOON, "response": events}],
    "lines": lambda events: events,
    "wrapped lines": lambda events: [{"timestamp": NOON, "response": each} for each in events],
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
class TestStreams:
    def test_running_totals_are_not_added(self, read, lay_out):
        events = claude_stream(read=3000)
        events[3]["usage"] = usage(read=3000, output=60)
        assert counts(read(*lay_out(events)).row) == (7, 3000, 330, 60)

    def test_zeros_in_a_delta_do_not_erase_the_input(self, read, lay_out):
        events = claude_stream()
        events[3]["usage"] = usage(0, 0, 0, 60)
        assert counts(read(*lay_out(events)).row) == (7, 2100, 330, 60)

    def test_a_cut_stream_has_input_and_no_output(self, read, lay_out):
        assert counts(read(*lay_out(claude_stream()[:3])).row) == (7, 2100, 330, None)

    def test_later_writes_have_no_stated_ttl(self, read, lay_out):
        events = claude_stream(cache_creation={"ephemeral_1h_input_tokens": 330})
        events[3]["usage"] = usage(written=500)
        row = read(*lay_out(events)).row
        assert (row.cache_write_tokens, row.write_1h_tokens) == (500, 330)

    def test_a_fallback_changes_the_model(self, read, lay_out):
        events = claude_stream()
        events[1]["content_block"] = {"type": "fallback", "to": {"model": "claude-opus-5"}}
        assert read(*lay_out(events)).row.model == "claude-opus-5"

    def test_an_advisor_in_the_delta_is_counted(self, read, lay_out):
        events = claude_stream()
        events[3]["usage"]["iterations"] = [usage(800, 0, 0, 5, type="advisor_message")]
        assert [counts(row)[0] for row in read(*lay_out(events)).rows] == [7, 800]

    def test_invoke_model_metrics_give_times_and_add_no_tokens(self, read, lay_out):
        events = claude_stream()
        metrics = {"inputTokenCount": 7, "invocationLatency": 900, "firstByteLatency": 250}
        events[4]["amazon-bedrock-invocationMetrics"] = metrics
        row = read(*lay_out(events)).row
        assert (counts(row), row.latency_ms, row.ttft_ms) == ((7, 2100, 330, 88), 900, 250)


def test_interleaved_streams_are_matched_by_their_input(read):
    first, second = claude_stream("a", uncached=1), claude_stream("b", uncached=2)
    first[3]["usage"], second[3]["usage"] = usage(1, output=11), usage(2, output=22)
    rows = read(first[0], second[0], *first[3:], *second[3:]).rows
    outputs = {row.request_id: row.output_tokens for row in rows}
    assert outputs == {long_id("a"): 11, long_id("b"): 22}


def test_a_compaction_lowers_the_input_of_an_interleaved_stream(cli, query, write_log):
    first, second = claude_stream("a", uncached=90_000), claude_stream("b")
    compaction = usage(90_000, output=700, type="compaction")
    first[3]["usage"] = usage(800, output=11, iterations=[compaction, usage(800, type="message")])
    events = [("a", first[0]), ("b", second[0]), ("b", second[3]), ("a", first[3])]
    records = [{"timestamp": NOON, "session_id": name, "response": each} for name, each in events]
    cli("ingest", write_log(records))
    rows = query("select uncached_tokens, output_tokens from requests order by request_id")
    assert [tuple(row.values()) for row in rows] == [(800, 11), (90_000, 700), (7, 88)]


def test_a_delta_without_its_start_is_rejected(read):
    assert "no message_start" in read(claude_stream()[3]).reason
