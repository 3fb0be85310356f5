"""The promises made to other tools and to later versions."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from cachetally.schema import Request, columns
from tests.store.logs import call, calls, snapshot

# Synthetic, and written by format version 1 from calls(0, 3), one untimed call and one reject.
VERSION_1 = Path(__file__).with_name("version-1")
STORE_PAGE = Path(__file__).parents[2] / "docs/store.md"


def test_a_version_1_store_opens_and_takes_more_logs(cli, query, write_log):
    shutil.copytree(VERSION_1, ".cachetally")
    totals = "select count(*) as calls, sum(cache_read_tokens) as reads from requests"
    assert query(totals) == [{"calls": 4, "reads": 4 * 900}]
    assert query("select line from rejects") == [{"line": 5}]
    assert "2 new requests, 1 merged" in cli("ingest", write_log(calls(2, 5))).stdout
    assert query(totals) == [{"calls": 6, "reads": 6 * 900}]


def test_a_newer_format_is_refused_and_left_alone(cli, write_log):
    manifest = Path(".cachetally/manifest.json")
    manifest.parent.mkdir()
    manifest.write_text(json.dumps({"format_version": 3, "request_files": "elsewhere"}))
    for command in ["ingest", write_log([call(1)])], ["prune", "--before", "2030-01-01"]:
        assert "format version 3" in cli(*command, status=1).stderr
    assert "Upgrade cachetally" in cli("query", "from requests", status=1).stderr
    assert list(manifest.parent.iterdir()) == [manifest]


def test_a_damaged_manifest_is_named(cli):
    Path("manifest.json").write_text('{"name": "a web app"}')
    assert "is not a store" in cli("query", "from requests", "--store", ".", status=1).stderr


def test_the_documented_sql_reads_each_call_once(cli, write_log, monkeypatch):
    cli("ingest", write_log(calls(0, 5)))
    cli("ingest", write_log(calls(3, 8)))
    monkeypatch.chdir(".cachetally")
    [script] = re.findall(r"```sql\n(.*?)```", STORE_PAGE.read_text(), re.DOTALL)
    assert duckdb.connect().execute(script).fetchall() == [(8,)]


def test_files_have_the_whole_schema_and_the_manifest_describes_them(cli, write_log):
    cli("ingest", write_log([call(1, 3, workload="chat"), call(2, 7, workload="sync")]))
    day = snapshot().days["2026-03-01"]
    assert pq.read_schema(Path(".cachetally", day.files[0])).names == list(columns(Request))
    assert (day.rows, day.first_at.hour, day.last_at.hour) == (2, 3, 7)
    assert day.workloads == {"chat", "sync"}
    assert day.price_keys == {("anthropic", "claude-sonnet-5", None, None)}
    assert "workload" in day.columns
    assert "prompt" not in day.columns
