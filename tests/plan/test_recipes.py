"""The recipes of docs/architecture.md, tried on a copy of the package. Each edits one file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ADDITIONS = {
    "sql/money/write_shares.sql": """
create or replace view write_shares as
select workload, sum(write_usd) / sum(input_usd) as write_share from spend group by workload;

comment on view write_shares is 'One row per workload: how much of its input bill is for writes.';
""",
    "prices/overrides.toml": """
[[models]]
model = "claude-fable-9"
input = 10
read = 1
output = 50
""",
    # No column, policy or sentence has this length.
    "prices/rules.toml": """
[[rules]]
model = "claude-sonnet-5"
write_multiples = { 300 = 1.25, 3600 = 2, 18000 = 3 }
""",
}
PROGRAM = """
import json
from cachetally.analysis import open_warehouse
from cachetally.analysis.catalog import public_views
from cachetally.cli import main
from cachetally.selection import Selection

main(["ingest", "log.jsonl"], standalone_mode=False)
warehouse = open_warehouse(".cachetally", None, Selection())
views = ("write_shares", "spend", "findings", "policies", "break_even")
assert set(views) <= set(public_views())
print(json.dumps({view: warehouse.rows(f"from {view}") for view in views}, default=str))
"""
TOKENS, CALLS = 10_000, 40


def call(workload, number, model="claude-sonnet-5", ttl="5m", is_read=False):
    """One prompt, sent every two hours."""
    marker = {"type": "ephemeral", "ttl": ttl}
    usage = {"input_tokens": 0, "output_tokens": 0}
    usage["cache_read_input_tokens"] = TOKENS * is_read
    usage["cache_creation_input_tokens"] = TOKENS * (not is_read)
    return {
        "timestamp": 1_796_000_000 + number * 7200,
        "workload": workload,
        "account": workload,
        "request": {
            "system": [{"type": "text", "text": "word " * TOKENS, "cache_control": marker}],
            "messages": [{"role": "user", "content": f"Question {number}"}],
        },
        "response": {"id": f"msg_{workload}_{number}", "model": model, "usage": usage},
    }


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    shutil.copytree(ROOT / "pipeline", folder / "cachetally")
    shutil.copytree(ROOT / "sql", folder / "cachetally/sql")
    for name, text in ADDITIONS.items():
        with (folder / "cachetally" / name).open("a") as file:
            file.write(text)
    records = [call("new-model", 0, model="claude-fable-9")]
    records += [call("expiring", number) for number in range(CALLS)]
    records += [call("kept", number, ttl="5h", is_read=number > 0) for number in range(CALLS)]
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=folder, text=True)
    return json.loads(printed.splitlines()[-1])


def bill(views, workload):
    return sum(row["input_usd"] for row in views["spend"] if row["workload"] == workload)


def test_a_metric(views):
    assert {"workload": "expiring", "write_share": 1} in views["write_shares"]


def test_a_model_has_its_own_price_and_its_familys_rules(views):
    assert bill(views, "new-model") == pytest.approx(TOKENS * 10e-6 * 1.25)


def test_a_ttl_of_a_new_length_is_billed_and_advised(views):
    # One write at three times $2 a million, and then reads at $0.20.
    kept_usd = TOKENS * (6e-6 + (CALLS - 1) * 0.2e-6)
    assert bill(views, "kept") == pytest.approx(kept_usd)
    assert 18000 in [row["ttl_seconds"] for row in views["break_even"]]
    costs = {
        row["policy"]: row["input_usd"] for row in views["policies"] if row["workload"] == "kept"
    }
    assert (costs["5h"], costs["5m"]) == pytest.approx(
        (kept_usd, bill(views, "expiring")), rel=0.01
    )

    [finding] = [row for row in views["findings"] if row["workload"] != "new-model"]
    assert (finding["workload"], finding["policy"]) == ("expiring", "5h")
    assert finding["headline"] == "Keep the cache for 5 hours"
    assert '"ttl": "5h"' in finding["action"]
    assert finding["saving_usd"] == pytest.approx(CALLS * TOKENS * 2.5e-6 - kept_usd, rel=0.01)
