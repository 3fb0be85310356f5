"""Spans that real tracers wrote, against what the mock provider billed."""

import json
import lzma
from collections import Counter

import pytest

from tests.formats.reading import read_file


@pytest.fixture(scope="module")
def truth(producer_logs):
    with lzma.open(producer_logs / "truth.jsonl.xz") as lines:
        return sorted(map(json.loads, lines), key=lambda call: call["t"])


def billed(call):
    return call["prompt"], call["read"], call["w5"] + call["w1"], call["w1"], call["out"]


def counted(row):
    written = row.cache_write_tokens or 0, row.write_1h_tokens or 0
    return row.prompt_tokens, row.cache_read_tokens, *written, row.output_tokens


def assert_true(rows, truth, run):
    # That tracer wrote no spans for OpenAI.
    calls = [c for c in truth if c["run"] == run and (run, c["wl"]) != ("contrib", "chat")]
    assert list(map(counted, rows)) == list(map(billed, calls)), run
    assert [row.total_usd for row in rows] == pytest.approx([call["usd"] for call in calls]), run
    assert not any(row.flag or row.cache_write_tokens is None for row in rows), run


def test_every_call_has_its_true_counts_and_cost(stored, producer_logs, truth):
    paths = sorted((producer_logs / "otel").glob("*.otlp.jsonl.xz"))
    rows = stored(*paths, priced=True)
    assert len(paths) == 6
    for path in paths:
        own = [row for row in rows if row.source.endswith(path.name)]
        assert_true(own, truth, run=path.name.partition(".")[0])


def test_the_console_gives_the_same_calls_as_otlp(stored, producer_logs, truth):
    folder = producer_logs / "otel"
    assert_true(stored(folder / "openllmetry.console.txt.xz", priced=True), truth, "openllmetry")
    assert len(stored(folder / "openllmetry.otlp.jsonl.xz")) == 124


def test_litellms_spans_give_all_that_they_hold(stored, producer_logs, truth):
    path = producer_logs / "litellm" / "spans.otlp.jsonl.xz"
    unmatched = [billed(call) for call in truth if call["run"] == "litellm2"]
    rows = stored(path, priced=True)
    for row in rows:
        unmatched.remove(counted(row))
    # Of 102 calls, 44 have the gateway's usage and 51 the provider's. The rest are named as lost.
    assert (len(rows), len(unmatched)) == (44 + 51, 7)
    assert read_file(path).outcome.skipped["model call whose spans have no token counts"] == 7
    # Their spans name only an Azure deployment, or on Bedrock nothing. No alias is priced instead.
    unpriced = Counter(row.model for row in rows if row.total_usd is None)
    assert unpriced == {"prod-eu": 2, "prod-gpt-4.1-eu": 2, None: 2}


@pytest.mark.parametrize("run", ["openllmetry", "openinference"])
def test_a_timestamp_in_a_spans_prompt_is_named_as_the_cause(cli, query, producer_logs, run):
    cli("ingest", producer_logs / "otel" / f"{run}.otlp.jsonl.xz")
    sql = "select cause, detail, count(*) as n from misses where cause != 'expired' group by all"
    [row] = query(sql)
    assert (row["cause"], row["detail"]) == ("prefix_changed", "timestamp")
    # Each of four APIs has 22 calls with a timestamp, and all but its first are surely misses.
    assert row["n"] >= 4 * 21
