"""Public logs, against answers that were worked out elsewhere."""

import gzip
import json
import statistics
from collections import defaultdict
from itertools import pairwise

import pytest

from tests.formats.reading import counts, read_file

INPUTS = (
    *("prompt_tokens", "input_tokens", "inputTokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
)
OUTPUTS = ("output_tokens", "completion_tokens", "outputTokens")


def calls_in(folder):
    copies = defaultdict(list)
    reading = read_file(*sorted(folder.rglob("*.jsonl*")))
    assert not reading.rejects
    for row in reading.rows:
        copies[row.request_id].append(row)
    return copies


@pytest.fixture(scope="module")
def transcripts(real_logs):
    return calls_in(real_logs / "claude-code")


def totals(copies):
    calls = [max(map(counts, rows)) for rows in copies.values()]
    return len(calls), *map(sum, zip(*calls, strict=True))


def test_transcript_totals(real_logs, transcripts):
    whole = calls_in(real_logs / "claude-code-whole")
    assert totals(transcripts) == (7610, 566_217, 1_323_249_556, 25_370_653, 4_389_851)
    assert totals(whole) == (124, 16_627, 6_686_234, 391_555, 62_761)
    assert whole.keys() <= transcripts.keys()
    reasons = [rows[-1].miss_reason or "" for rows in transcripts.values()]
    assert sum(reason.endswith("_changed") for reason in reasons) == 19


def test_transcript_gaps(transcripts):
    starts = defaultdict(list)
    for rows in transcripts.values():
        row = min(rows, key=lambda row: (row.agent_id is not None, row.started_at))
        starts[row.session_id, row.agent_id].append(row.started_at / 1e6)
    gaps = [b - a for chain in starts.values() for a, b in pairwise(sorted(chain))]
    shares = [round(sum(gap <= ttl for gap in gaps) / len(gaps), 3) for ttl in (300, 3600)]
    assert (len(gaps), round(statistics.median(gaps), 1), shares) == (7449, 7.6, [0.955, 0.992])


def last_counts(value, found):
    """Gather the last value of each count in a response, apart from those of iterations."""
    if isinstance(value, list):
        for event in value:
            last_counts(event, found)
    elif isinstance(value, dict):
        found |= {key: n for key, n in (value.get("usage") or {}).items() if n is not None}
        for key in "message", "response", "metadata":
            last_counts(value.get(key), found)
    return found


@pytest.mark.parametrize("folder", ["api-exchanges", "api-exchanges-rig"])
def test_every_exchange_is_read_or_has_no_usage(real_logs, folder):
    for path in (real_logs / folder).iterdir():
        reading = read_file(path)
        rows = {row.line: row for row in reading.rows if row.agent_id is None}
        reasons = {reject.line: reject.reason for reject in reading.rejects}
        for number, text in enumerate(gzip.decompress(path.read_bytes()).splitlines(), start=1):
            logged = last_counts(json.loads(text)["response"], {})
            if not logged:
                assert "no usage" in reasons[number]
                continue
            prompt = sum(logged.get(name, 0) for name in INPUTS)
            for kind in "Read", "Write":
                name = f"cache{kind}InputToken"
                prompt += logged.get(name + "s") or logged.get(name + "Count", 0)
            output = sum(logged.get(name, 0) for name in OUTPUTS)
            row = rows[number]
            assert (row.prompt_tokens, row.output_tokens or 0) == (prompt, output), number
            assert row.model
            assert row.provider in path.name


def test_format_samples(real_logs):
    rows = [row for rows in calls_in(real_logs / "format-samples").values() for row in rows]
    assert [row.tier for row in rows if row.format != "bedrock_log"] == ["batch"] * 5
    assert [counts(row) for row in rows if row.format == "bedrock_log"] == [(4, 0, 0, 38)]


EXTRACTORS = {
    "claude": ("anthropic", "default"),
    "converse": ("aws", "default"),
    "openai_chat": ("openai", "chat"),
    "openai_responses": ("openai", "responses"),
    "gemini": ("google", "default"),
}


def test_counts_agree_with_genai_prices(real_logs, read):
    cases = json.loads(gzip.decompress((real_logs / "genai-prices/usages.json.gz").read_bytes()))
    compared = 0
    for row in read(*(case["body"] for case in cases)).rows:
        extractor = EXTRACTORS[row.format]
        for extracted in cases[row.line - 1]["extracted"] if row.agent_id is None else ():
            if extractor in [(e["provider_id"], e["api_flavor"]) for e in extracted["extractors"]]:
                theirs = extracted["usage"]
                assert row.prompt_tokens == theirs.get("input_tokens", 0)
                if "thoughts" not in (row.flag or ""):
                    assert (row.output_tokens or 0) == theirs.get("output_tokens", 0)
                if "cache_read_tokens" in theirs:
                    assert row.cache_read_tokens == theirs["cache_read_tokens"]
                if "cache_write_tokens" in theirs and not row.flag:
                    assert row.cache_write_tokens == theirs["cache_write_tokens"]
                compared += 1
    assert compared > 1500
