"""The body hashes against reads that the providers really served."""

import datetime
import gzip
import json
from collections import Counter

START = datetime.datetime(2026, 12, 1, tzinfo=datetime.UTC)
READS = """
    select provider, cache_read_tokens, predicted_read_tokens, previous_request_id
    from reuse
    where cache_read_tokens > 0 or predicted_read_tokens > 0
"""


def replayed(folder):
    """Yield the exchanges 20 s apart with unique ids, each recording in an account of its own."""
    paths = sorted(folder.glob("*.jsonl.gz"))
    lines = [line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]
    for number, record in enumerate(map(json.loads, lines)):
        response = record["response"]
        for event in response if isinstance(response, list) else [response]:
            for part in (event, event.get("message"), event.get("response")):
                if isinstance(part, dict) and "id" in part:
                    part["id"] = f"call-{number}"
        time = START + datetime.timedelta(seconds=20 * number)
        yield record | {"timestamp": time.isoformat(), "account": record["source"][-80:]}


def outcome(row):
    if row["predicted_read_tokens"] == row["cache_read_tokens"]:
        return "exact"
    if row["cache_read_tokens"] == 0:
        return "provider missed"
    if row["previous_request_id"] is None:
        return "first call of its recording, already warm"
    if row["cache_read_tokens"] > row["predicted_read_tokens"]:
        return "read more than its recording had sent"
    return "predicted too much"


def test_reads_are_predicted_to_the_token(real_logs, cli, write_log, query):
    cli("ingest", write_log(replayed(real_logs / "api-exchanges-rig")))
    rows = query(READS)
    claude = Counter(outcome(row) for row in rows if row["provider"] == "anthropic")
    assert claude["exact"] / claude.total() >= 0.9
    # The rest were cached by an earlier run of the same recording, which no log holds.
    assert claude == {
        "exact": 55,
        "first call of its recording, already warm": 3,
        "read more than its recording had sent": 2,
    }
    assert Counter(outcome(row) for row in rows if row["provider"] == "openai") == {
        "exact": 11,
        "first call of its recording, already warm": 5,
        "provider missed": 1,
    }
