from pathlib import Path

import pytest

from tests.store.logs import call, calls, lines, snapshot, stored


@pytest.fixture(autouse=True)
def log(cli, tmp_path):
    """Ten requests on each of March 1 to 3, and one with no time."""
    path = tmp_path / "app.log"
    path.write_bytes(lines([call(99, None), *calls(0, 30)]))
    cli("ingest", path)
    return path


def day_folders():
    return sorted(path.name for path in Path(".cachetally/requests").iterdir())


def test_pruned_days_do_not_come_back(cli, log):
    assert "20 requests on 2 days" in cli("prune", "--before", "2026-03-03").stdout
    assert list(snapshot().days) == ["2026-03-03", "untimed"]
    assert len(day_folders()) == 4

    cli("ingest", log)
    log.write_bytes(log.read_bytes() + lines(calls(30, 32)))
    assert "2 new requests, 11 merged, 20 skipped" in cli("ingest", log).stdout
    assert list(snapshot().days) == ["2026-03-03", "2026-03-04", "untimed"]


def test_a_copy_with_no_time_does_not_bring_a_pruned_call_back(cli, log):
    cli("prune", "--before", "2026-03-02", "--now")
    log.with_name("fork.log").write_bytes(lines([call(3, None), call(98, None)]))
    assert "1 new request, 0 merged, 1 skipped" in cli("ingest", "fork.log").stdout
    assert snapshot().days["untimed"].rows == 2


def test_now_deletes_the_files_and_what_was_derived_from_them(cli, query):
    query("select count(*) from gaps")
    assert list(Path(".cachetally/derived").iterdir())
    cli("prune", "--before", "2026-03-03", "--now")
    assert day_folders() == ["day=2026-03-03", "day=untimed"]
    assert not list(Path(".cachetally/derived").iterdir())
    assert query("select count(*) as n from requests") == [{"n": 11}]


def test_a_date_in_the_future_does_not_bar_later_logs(cli, log):
    cli("prune", "--before", "2099-01-01")
    log.write_bytes(lines(calls(30, 32)))
    cli("ingest", log)
    assert len(stored()) == 3


def test_a_dry_run_changes_nothing(cli):
    assert "Would remove 10 requests" in cli("prune", "--before", "2026-03-02", "--dry-run").stdout
    assert len(stored()) == 31


def test_mistakes_are_refused(cli):
    cli("prune", "--before", "yesterday", status=2)
    assert "no store" in cli("prune", "--before", "2026-03-02", "--store", "x", status=1).stderr
    assert not Path("x").exists()
