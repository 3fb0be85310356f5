import json
import sys

from tests.report.traffic import call, healthy, invoke, run

DAY = 24 * 60


def test_a_short_window_is_compared_with_the_days_before_it(tmp_path, write_log):
    invoke(tmp_path, "ingest", write_log(healthy("chat", 2) + healthy("chat", 4, start=DAY)))
    change = json.loads(invoke(tmp_path, "report", "--json", "--since", "2026-11-03"))["change"]
    assert (change["previous"]["token_hit_rate"], change["hit_rate_change"]) == (0.5, 0.25)
    assert change["previous"]["lost_usd"] is None


def test_rejects_need_attention_and_still_get_a_report(tmp_path):
    summary = run(tmp_path, [*healthy("chat", 3), call("chat", 9, read=-5)], status=3)
    assert "1 record in the logs could not be read" in summary
    assert "log.jsonl:4" in (tmp_path / "out/index.html").read_text()


def test_a_run_does_not_read_its_own_output(cli, write_log, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaleido", None)  # pictures need a browser
    write_log(healthy("chat", 3))
    cli("run", ".", "--out", ".", "--eml", "digest.eml")
    assert (
        "from 0 files (1 unchanged)" in cli("run", ".", "--out", ".", "--eml", "digest.eml").stdout
    )


def test_mistakes_are_refused_before_any_work(cli, write_log, tmp_path):
    log = write_log(healthy("chat", 1))
    assert "not a date" in cli("run", log, "--since", "monday", status=1).stderr
    assert "give a folder" in cli("run", log, "--out", "page.html", status=2).stderr
    assert "no e-mail" in cli("report", "--json", "--eml", "a.eml", status=2).stderr
    assert "ingest" in cli("report", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["log.jsonl"]


def test_the_public_transcripts_give_their_known_totals(cli, real_logs):
    summary = cli("run", real_logs / "claude-code", "--since", "2025-01-01").stdout
    tokens = "566,217 uncached, 1,323,249,556 read, 25,370,653 written, 4,389,851 out"
    assert tokens in " ".join(summary.split())
    assert "no known price" not in summary
