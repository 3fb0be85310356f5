"""One store of 24 days holds a workload for each thing that should alert, and that should not."""

from datetime import UTC, date, datetime, timedelta
from itertools import product

import pytest

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.selection import Selection
from tests.watch import steady
from tests.watch.steady import DAY, HOUR, MONDAY, Call, broken

DAYS = 24
BREAK = MONDAY + 15 * DAY + 14 * HOUR  # Tuesday 17 March, 14:00
LAST_DAY = date(2026, 3, 25)
# A Sonnet 5 token that is written instead of read costs $2.50 - $0.20 a million more.
DROP_USD_PER_DAY = 360 * 9000 * 2.3e-6


def regular(days=DAYS, pause=240, read=9000, written=0, uncached=1000, **fields):
    times = range(int(MONDAY), int(MONDAY) + days * DAY, pause)
    return [Call(at, read, written, uncached, **fields) for at in times]


def after(start, calls, stop=float("inf"), **changes):
    return [call._replace(**changes) if start <= call.at < stop else call for call in calls]


def scenarios():
    calls = regular()
    yield "healthy", calls
    yield "lasting", broken(calls, BREAK)
    yield "before-midnight", broken(calls, BREAK + 9 * HOUR)
    nightly = [call for call in regular(pause=30) if call.at % DAY < HOUR]
    yield "nightly", broken(nightly, MONDAY + (DAYS - 2) * DAY)
    yield "mended", broken(calls, BREAK, BREAK + 5 * HOUR)
    yield "twice", broken(broken(calls, BREAK - 4 * DAY, BREAK - 3 * DAY), BREAK)
    yield "never-reads", regular(pause=1200, read=0, written=9000)
    rarely = regular(read=0, written=9000)
    rarely[::20] = [call._replace(read=9000, written=0) for call in rarely[::20]]
    yield "rarely-reads", rarely
    yield "stops", regular(days=20)
    yield "pauses", [call for call in calls if not BREAK <= call.at < BREAK + 2 * DAY]
    yield "unpriced", regular(pause=DAY, model="example-model-1")

    small = regular(pause=1200, read=0, uncached=3000, model="claude-haiku-4-5")
    more_small = regular(read=0, uncached=30000, model="claude-haiku-4-5")
    yield "model-mix", calls + small + [call for call in more_small if call.at >= BREAK]
    yield "fields-lost", after(BREAK, calls, read=None, uncached=10000)
    hidden = regular(read=None, uncached=10000)
    yield "fields-gained", calls + after(BREAK, hidden, read=0)
    yield "tiny", broken(regular(pause=3 * HOUR), BREAK)
    yield "cheap", regular(pause=3000, read=0, written=1100, model="claude-haiku-5-5")
    yield "turned-off", after(BREAK, rarely, read=0, written=0, uncached=10000)
    yield "weekdays", [call for call in calls if (call.at - MONDAY) // DAY % 7 < 5]
    sundays = calls
    for week in range(3):
        sundays = broken(sundays, MONDAY + (week * 7 + 6) * DAY, MONDAY + (week + 1) * 7 * DAY, 0.5)
    yield "sundays", sundays


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return steady.store_of(tmp_path_factory.mktemp("alerts"), scenarios())


def alerts_of(store, **selection):
    return Warehouse(store, Config(), Selection(**selection)).rows("from alerts order by day")


@pytest.fixture(scope="module")
def alerts(store):
    rows = alerts_of(store)
    return lambda workload, kind=None: [
        row for row in rows if row["workload"] == workload and kind in (None, row["kind"])
    ]


def utc(seconds):
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def test_a_drop_has_its_hour_its_cause_and_its_cost(alerts):
    first = alerts("lasting", "hit_rate_drop")[0]
    assert (first["began_at"], first["cause"]) == (utc(BREAK), "prefix_changed")
    assert first["usd_per_day"] == pytest.approx(DROP_USD_PER_DAY)
    assert first["message"] == (
        "Hit rate fell from 90% to 0% on 2026-03-17 at 14:00 UTC. "
        "Leading cause: prefix changed. It costs $7.45 a day."
    )


def test_a_lasting_drop_does_not_become_its_own_baseline(alerts):
    rows = alerts("lasting", "hit_rate_drop")
    assert [row["day"].day for row in rows] == list(range(17, 26))
    assert {(row["began_at"], row["is_open"]) for row in rows} == {(utc(BREAK), True)}
    assert [row["day"] for row in rows if row["is_latest"]] == [LAST_DAY]


def test_a_drop_too_late_to_show_on_its_day_keeps_its_hour(alerts):
    began = {row["began_at"] for row in alerts("before-midnight", "hit_rate_drop")}
    assert began == {utc(BREAK + 9 * HOUR)}


def test_a_nightly_job_costs_one_run_a_day(alerts):
    last = alerts("nightly", "hit_rate_drop")[-1]
    assert last["usd_per_day"] == pytest.approx(120 * 9000 * 2.3e-6)


def test_a_mended_drop_is_closed_with_its_total(alerts):
    (row,) = alerts("mended")
    assert not row["is_open"]
    assert "recovered on 2026-03-17 at 19:00 UTC" in row["message"]
    assert f"It cost ${DROP_USD_PER_DAY * 5 / 24:.2f}, at $7.45 a day." in row["message"]


def test_one_incident_does_not_hide_the_next(alerts):
    episodes = [row for row in alerts("twice", "hit_rate_drop") if row["is_latest"]]
    assert [(row["began_at"], row["is_open"]) for row in episodes] == [
        (utc(BREAK - 4 * DAY), False),
        (utc(BREAK), True),
    ]


def test_baselines_survive_a_cut_window_and_days_follow_the_zone(store):
    rows = alerts_of(store, since="2026-03-25", timezone="America/New_York", workloads=["lasting"])
    (drop,) = [row for row in rows if row["kind"] == "hit_rate_drop"]
    assert {row["day"] for row in rows} == {LAST_DAY}
    assert "from 90% to 0% on 2026-03-17 at 10:00 America/New_York" in drop["message"]
    assert drop["usd_per_day"] == pytest.approx(DROP_USD_PER_DAY)


def test_writes_without_reads_cost_their_premium(alerts):
    rows = alerts("never-reads")
    assert {row["kind"] for row in rows} == {"writes_without_reads"}
    assert len(rows) == DAYS
    assert rows[-1]["usd_per_day"] == pytest.approx(72 * 9000 * 0.5e-6)
    assert [row["is_latest"] for row in rows] == [False] * (DAYS - 1) + [True]


def test_below_break_even_names_both_rates(alerts):
    last = alerts("rarely-reads")[-1]
    assert last["kind"] == "below_break_even"
    # 21.7% of the nine tenths of the prompt that are cached.
    assert "where 20% breaks even" in last["message"]
    assert last["usd_per_day"] == pytest.approx(9000 * (342 * 0.5e-6 - 18 * 1.8e-6))


def test_a_loss_is_closed_by_turning_caching_off(alerts):
    rows = alerts("turned-off")
    assert {(row["kind"], row["is_open"]) for row in rows} == {("below_break_even", False)}


def test_a_workload_that_stops_while_others_go_on(alerts):
    rows = alerts("stops")
    assert [(row["kind"], row["day"].day) for row in rows] == [
        ("silent_feed", day) for day in range(22, 26)
    ]
    assert rows[-1]["is_open"]
    assert "since 2026-03-21 at 23:56 UTC, where 360 a day" in rows[-1]["message"]


def test_a_silence_that_ended_is_closed(alerts):
    last = alerts("pauses")[-1]
    assert not last["is_open"]
    assert "from 2026-03-17 at 13:56 UTC to 2026-03-19 at 14:00 UTC" in last["message"]


def test_the_end_of_old_logs_is_no_silence(alerts):
    assert alerts(None) == []


def test_all_feeds_silent_up_to_until_is_one_alert(store):
    rows = alerts_of(store, since="2026-03-27", until="2026-03-27")
    assert {(row["workload"], row["kind"]) for row in rows} == {
        (None, "silent_feed"),
        ("stops", "silent_feed"),
    }


@pytest.mark.parametrize(("nights_missed", "is_silent"), [(0.9, False), (2, True)])
def test_a_store_that_is_fed_every_night_runs_on_the_wall_clock(store, nights_missed, is_silent):
    warehouse = Warehouse(store, Config(), Selection(workloads=["healthy"]))
    warehouse.require("ingest_runs", "utc_now")
    last_run = utc(MONDAY + DAYS * DAY + 6 * HOUR)
    warehouse.connection.execute(f"""
        delete from ingest_runs;
        insert into ingest_runs (finished_at, added)
        select timestamp '{last_run}' - to_days(night::integer), 360 from range(5) as t (night);
        create or replace macro utc_now() as timestamp '{last_run + timedelta(nights_missed)}';
    """)
    rows = warehouse.rows("select distinct workload, kind from silence_alerts(watched_hours)")
    assert rows == [{"workload": "healthy", "kind": "silent_feed"}] * is_silent


def test_an_unpriced_model_is_named(alerts):
    assert "No price for example-model-1" in alerts("unpriced", "unpriced_model")[-1]["message"]


@pytest.mark.parametrize(
    "workload",
    ["healthy", "model-mix", "fields-lost", "fields-gained", "tiny", "cheap", "weekdays"],
)
def test_what_is_no_fault_raises_nothing(alerts, workload):
    assert alerts(workload) == []


def test_a_weekly_dip_alerts_only_the_first_time(alerts):
    assert [row["day"] for row in alerts("sundays")] == [date(2026, 3, 8)]


def test_steady_traffic_raises_under_one_alarm_in_500_workload_days(tmp_path):
    cases = list(product(steady.SHAPES, steady.RHYTHMS))
    volumes = (30, 100, 300)
    workloads = (
        (f"w{n}", steady.traffic(shape, volumes[n % 3], rhythm, range(n % 7, 39), seed=7))
        for n, (shape, rhythm) in enumerate(cases)
    )
    alarms = steady.false_alarms(steady.store_of(tmp_path, workloads))
    assert len(alarms) < sum(39 - n % 7 for n in range(len(cases))) / 500
