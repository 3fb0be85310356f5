"""Windows, time zones, filters and renaming."""

import datetime
import zoneinfo

import pytest

from cachetally.errors import CachetallyError
from tests.warehouse.stores import call, make_store, pairs, warehouse_on

CALLS = [
    call(at="2026-10-20T12:00", request_id="old", workload="chat-eu", team="logged"),
    call(at="2026-11-10T02:30", request_id="night", workload="chat-us"),
    call("claude-haiku-4-5-20251001", "2026-11-10T23:59:59", request_id="late", workload="it's"),
    call("gpt-4o", "2026-11-11T00:00", request_id="next", workload="batch", team="logged"),
    call("gpt-4o-mini", "2026-12-09T08:00", request_id="last"),
    call(at=None, request_id="untimed", workload="batch"),
]
RENAMES = "[workloads.chat]\nmatches = ['chat-*']\nteam = 'support'\nbilling = 'provisioned'"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("store"), CALLS)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({}, "old night late next last untimed"),
        ({"since": "2026-11-10", "until": "2026-11-10"}, "night late"),
        ({"until": "2026-11-10T23:59:59"}, "old night"),
        ({"since": "2026-11-10", "timezone": "America/Chicago"}, "late next last"),
        ({"since": "2026-11-11T01:00+01:00"}, "next last"),
        ({"since": "2030-01-01"}, ""),
        ({"last_days": 30}, "night late next last untimed"),
        ({"last_days": 29}, "next last untimed"),
        ({"last_days": 2, "until": "2026-11-11"}, "night late next"),
        ({"last_days": 1, "since": "2026-11-11"}, "next last"),
        ({"workloads": ["chat"]}, "old night"),
        ({"workloads": ["it's", "unlabelled"]}, "late last"),
        ({"providers": ["OpenAI"]}, "next last"),
        ({"models": ["gpt-4o", "claude-haiku-4-5"]}, "late next"),
        ({"models": ["nothing"]}, ""),
    ],
)
def test_what_a_selection_covers(store, selection, expected):
    rows = warehouse_on(store, RENAMES, **selection).rows("from requests order by started_at")
    assert [row["request_id"] for row in rows] == expected.split()


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"since": "last week"}, "'last week' is not a date"),
        ({"until": "9999-12-31"}, "is not a date"),
        ({"since": "2026-12-02", "until": "2026-12-01"}, "is not before"),
        ({"timezone": "America/Chigaco"}, "Did you mean 'America/Chicago'"),
    ],
)
def test_a_wrong_selection_is_explained(store, selection, message):
    with pytest.raises(CachetallyError, match=message):
        warehouse_on(store, **selection)


def test_days_are_cut_in_the_config_s_time_zone(store):
    warehouse = warehouse_on(store, "timezone = 'America/Chicago'")
    days = pairs(warehouse, "select request_id, day::varchar from requests")
    assert (days["night"], days["untimed"]) == ("2026-11-09", None)


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/Berlin", "Asia/Kathmandu", "UTC"])
def test_local_time_agrees_with_zoneinfo_across_a_clock_change(store, zone):
    sql = """
        select range, local_time(range)
        from range(timestamp '2026-10-20', timestamp '2026-11-05', interval 30 minutes)
    """
    for utc, local in pairs(warehouse_on(store, timezone=zone), sql).items():
        expected = utc.replace(tzinfo=datetime.UTC).astimezone(zoneinfo.ZoneInfo(zone))
        assert local == expected.replace(tzinfo=None)


def test_the_config_names_workloads_and_their_teams(store):
    warehouse = warehouse_on(store, RENAMES)
    labels = pairs(warehouse, "select request_id, [workload, team] from requests")
    assert labels["old"] == ["chat", "support"]
    assert labels["next"] == ["batch", "logged"]
    billing = pairs(warehouse, "select workload, billing from workload_settings")
    assert (billing["chat"], billing["batch"]) == ("provisioned", "api")


def test_only_the_window_s_files_are_opened(tmp_path):
    store = make_store(tmp_path, CALLS)
    (old_file,) = store.fetch(store.snapshot().days["2026-10-20"].files)
    old_file.write_bytes(b"damaged")
    assert len(warehouse_on(store, since="2026-11-01").rows("from costs")) == 4


def test_window_days_is_the_span_of_the_data(store):
    sql = "select window_days from settings"
    days = warehouse_on(store, since="2026-11-11", until="2027-06-01").rows(sql)
    assert days == [{"window_days": pytest.approx(28 + 8 / 24)}]
