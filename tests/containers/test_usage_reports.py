import pytest

from tests.containers.packings import pretty, table

CLAUDE_SUMS = {"model": "claude-sonnet-5", "uncached_input_tokens": 31, "output_tokens": 8}
OPENAI_SUMS = {"input_tokens": 5100, "output_tokens": 64, "num_model_requests": 3}
CLAUDE_BUCKET = {"starting_at": "2026-11-05T00:00:00Z", "ending_at": "2026-11-06T00:00:00Z"}
OPENAI_BUCKET = {"start_time": 1793836800, "end_time": 1793923200}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pretty({"data": [CLAUDE_BUCKET | {"results": [CLAUDE_SUMS]}]}), "Claude usage report"),
        (
            [{"object": "page", "data": [OPENAI_BUCKET | {"results": [OPENAI_SUMS]}]}],
            "OpenAI usage",
        ),
        (table([OPENAI_BUCKET | OPENAI_SUMS]), "OpenAI usage report"),
        ([{"type": "turn.completed", "usage": OPENAI_SUMS}], "codex exec"),
        ([{"resourceMetrics": []}], "OpenTelemetry metrics"),
    ],
)
def test_a_report_of_sums_is_named_and_not_counted(read, content, name):
    result = read(content)
    [reason] = result.outcome.skipped
    assert (result.rows, result.rejects) == ([], [])
    assert name in reason
    assert "not calls" in reason
