"""A few wrongly dated records do not move the window."""

import datetime

import pytest

from cachetally.errors import CachetallyError
from tests.warehouse.stores import call, make_store, pairs, warehouse_on

TRAFFIC = [call(at=f"2026-06-{1 + n % 10:02}T12:00", team="ab"[n % 2]) for n in range(300)]
COUNTS = "select (select count(*) from requests) as kept, (select count(*) from strays) as strays"


@pytest.mark.parametrize(
    "dates", [["2026-09-10"], ["2026-09-10", "2031-01-01"], ["1970-01-01"], ["2026-06-19"] * 3]
)
def test_a_report_s_window_follows_the_traffic(tmp_path, dates):
    store = make_store(tmp_path, TRAFFIC + [call(at=date) for date in dates])
    report = warehouse_on(store, last_days=30)
    assert pairs(report, COUNTS) == {300: len(dates)}
    assert str(report.rows("from settings")[0]["data_until"]) == "2026-06-10 12:00:00"
    assert pairs(warehouse_on(store), COUNTS) == {300 + len(dates): len(dates)}


def test_traffic_that_resumes_after_a_pause_is_no_stray(tmp_path):
    store = make_store(tmp_path, TRAFFIC + [call(at="2026-09-10") for _ in range(20)])
    assert pairs(warehouse_on(store, last_days=30), COUNTS) == {20: 0}


def test_a_month_and_a_team_select_their_requests(tmp_path):
    edges = [call(at=at, team="a") for at in ("2026-05-31T23:59", "2026-06-30T23:59", "2026-07-01")]
    warehouse = warehouse_on(make_store(tmp_path, TRAFFIC + edges), month="2026-06", teams=["a"])
    assert pairs(warehouse, "select team, sum(requests) from spend group by team") == {"a": 151}


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"workloads": ["unlabeled"]}, "Did you mean 'unlabelled'"),
        ({"teams": ["c"]}, "No team is called 'c'"),
        ({"month": "2026-08"}, "The store runs from 2026-06-01 to 2026-06-10"),
    ],
)
def test_a_selection_that_matches_nothing_is_refused(tmp_path, selection, message):
    with pytest.raises(CachetallyError, match=message):
        warehouse_on(make_store(tmp_path, TRAFFIC), **selection).require_matches()


def test_a_record_from_some_hours_ahead_does_not_revive_a_dead_feed(cli, write_log, query):
    now = datetime.datetime.now(datetime.UTC)
    hours = [*range(-140, -100), 20]
    usage = {"input_tokens": 100, "output_tokens": 1}
    times = (now + datetime.timedelta(hours=offset) for offset in hours)
    cli("ingest", write_log({"timestamp": at.isoformat(), "usage": usage} for at in times))
    assert [row["line"] for row in query("from strays")] == [len(hours)]
