import pytest

from tests.formats.reading import NOON_EPOCH, NOON_US, chat, counts


def response(**fields):
    details = {
        "cached_tokens": 5000,
        "cache_write_tokens": 900,
        "cache_write_tokens_details": {"ttl_30m_tokens": 200, "ttl_12h_tokens": 700},
    }
    return {
        "id": "resp_a",
        "object": "response",
        "created_at": NOON_EPOCH,
        "status": "completed",
        "model": "gpt-5.6-terra",
        "error": None,
        "usage": {"input_tokens": 6000, "input_tokens_details": details, "output_tokens": 40},
        **fields,
    }


@pytest.mark.parametrize(
    ("model", "details", "expected"),
    [
        ("gpt-5.5", {"cached_tokens": 1536}, (464, 1536, 0, 31)),
        ("o3", {"cached_tokens": 0}, (2000, 0, 0, 31)),
        ("gpt-5.6-terra", {"cached_tokens": 0}, (2000, 0, None, 31)),
        ("gpt-6-sol", {"cached_tokens": 1200, "cache_write_tokens": 300}, (500, 1200, 300, 31)),
        ("gpt-4o", None, (2000, None, None, 31)),
    ],
)
def test_the_input_holds_the_cache_and_only_free_writes_are_zero(read, model, details, expected):
    row = read(chat(model=model, prompt=2000, details=details)).row
    assert (counts(row), row.provider, row.started_at) == (expected, "openai", NOON_US)


def test_a_response_echoes_its_settings(read):
    miss = {"type": "cache_miss", "reason": "tools_changed", "cache_missed_tokens": 800}
    logged = response(
        completed_at=NOON_EPOCH + 4,
        service_tier="priority",
        prompt_cache_key="tenant-4",
        prompt_cache_options={"ttl": "12h"},
        conversation={"id": "conv_1"},
        prompt_cache_diagnostics=miss,
    )
    row = read(logged).row
    assert counts(row) == (100, 5000, 900, 40)
    assert (row.write_30m_tokens, row.write_12h_tokens, row.marker_ttl_seconds) == (200, 700, 43200)
    assert (row.tier, row.prefix_id, row.session_id) == ("priority", "tenant-4", "conv_1")
    assert (row.latency_ms, row.miss_reason, row.missed_tokens) == (4000, "tools_changed", 800)


def test_reads_above_the_input_are_rejected(read):
    assert "exceed" in read(chat(prompt=100, details={"cached_tokens": 101})).reason


def test_writes_above_the_rest_are_cut_and_flagged(read):
    row = read(chat(prompt=1000, details={"cached_tokens": 900, "cache_write_tokens": 300})).row
    assert counts(row) == (0, 900, 100, 31)
    assert "exceed" in row.flag


def test_a_responses_stream_counts_once(read):
    events = [
        {"type": "response.created", "response": response(status="in_progress", usage=None)},
        {"type": "response.output_text.delta", "delta": "Hi"},
        {"type": "response.completed", "response": response()},
    ]
    for records in events, [{"response": events}]:
        assert counts(read(*records).row) == (100, 5000, 900, 40)


def test_a_chat_stream_needs_its_usage_chunk(read):
    chunk = chat() | {"object": "chat.completion.chunk"}
    blank = {"id": "", "model": "", "created": 0}
    chunks = [chunk | blank | {"usage": None}, chunk | {"usage": None}, chunk | blank]
    row = read({"response": chunks}).row
    assert (row.request_id, row.model, row.started_at) == (chunk["id"], "gpt-5.5", NOON_US)
    assert "include_usage" in read({"response": chunks[:2]}).reason


def test_created_zero_is_no_time(read):
    row = read(chat() | {"created": 0}).row
    assert (row.started_at, row.flag) == (None, None)


def test_only_the_batch_envelope_shows_batch_prices(read):
    reading = read(
        {"id": "b1", "custom_id": "1", "response": {"status_code": 200, "body": chat()}},
        {"id": "b2", "custom_id": "2", "response": {"body": {"error": {"code": "bad"}}}},
    )
    assert (reading.row.tier, reading.row.request_id) == ("batch", chat()["id"])
    assert reading.outcome.skipped == {"failed call": 1}


def test_embeddings_are_skipped(read):
    embedding = {"object": "list", "model": "text-embedding-3-small", "usage": {"prompt_tokens": 8}}
    assert read(embedding).outcome.skipped == {"not a text generation call": 1}


def test_deepseek(read):
    row = read(chat(model="deepseek-chat", prompt_cache_hit_tokens=2560)).row
    assert (counts(row), row.provider) == ((40, 2560, 0, 31), "deepseek")


def test_openrouter_is_inclusive_for_claude_too(read):
    details = {"cached_tokens": 2000, "cache_write_tokens": 500}
    logged = chat(model="anthropic/claude-sonnet-5", details=details, cost=0.002)
    row = read(logged | {"id": "gen-1-a", "provider": "Amazon Bedrock"}).row
    assert (counts(row), row.logged_usd) == ((100, 2000, 500, 31), 0.002)
    assert (row.provider, row.model) == ("openrouter", "claude-sonnet-5")
    assert (row.upstream, row.gateway) == ("amazon bedrock", "openrouter")


def test_azure_is_known_by_its_url(read):
    url = "https://north.openai.azure.com/openai/deployments/chat-1/chat/completions"
    row = read({"url": url, "request": {"model": "chat-1"}, "response": chat()}).row
    assert (row.provider, row.model, row.deployment) == ("azure", "gpt-5.5", "north/chat-1")
