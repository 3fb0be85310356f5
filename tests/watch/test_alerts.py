"""One store of 24 days holds a workload for each thing that should alert, and that should not."""

from datetime import date, timedelta
from functools import cache, partial
from itertools import product

import pytest

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.selection import Selection
from tests.watch import steady
from tests.watch.steady import DAY, HOUR, MONDAY, after, broken, utc

DAYS = 24
BREAK = MONDAY + 15 * DAY + 14 * HOUR  # Tuesday 17 March, 14:00
LAST_DAY = date(2026, 3, 25)
# A Sonnet 5 token that is written instead of read costs $2.50 - $0.20 a million more.
DROP_USD_PER_DAY = 360 * 9000 * 2.3e-6


regular = partial(steady.regular, days=DAYS)


def scenarios():
    calls = regular()
    yield "healthy", calls
    yield "lasting", broken(calls, BREAK)
    yield "before-midnight", broken(calls, BREAK + 9 * HOUR)
    nightly = [call for call in regular(pause=30) if call.at % DAY < HOUR]
    yield "nightly", broken(nightly, MONDAY + (DAYS - 2) * DAY)
    yield "mended", broken(calls, BREAK, BREAK + 5 * HOUR)
    busier = [call for call in regular(pause=130) if call.at >= BREAK]
    yield "lasting-and-busier", broken(calls + busier, BREAK)
    yield "twice", broken(broken(calls, BREAK - 4 * DAY, BREAK - 3 * DAY), BREAK)
    yield "never-reads", regular(pause=1200, read=0, written=9000)
    rarely = regular(read=0, written=9000)
    rarely[::20] = [call._replace(read=9000, written=0) for call in rarely[::20]]
    yield "rarely-reads", rarely
    yield "cut-off", broken(regular(days=14), BREAK - 3 * DAY)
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


def test_a_drop_has_its_hour_its_cause_and_its_cost(alerts):
    first = alerts("lasting", "hit_rate_drop")[0]
    assert (first["began_at"], first["cause"]) == (utc(BREAK), "prefix_changed")
    assert first["usd_per_day"] == pytest.approx(DROP_USD_PER_DAY)
    assert first["message"] == (
        "Hit rate fell from 90% to 0% on 2026-03-17 at 14:00 UTC. "
        "Leading cause: prompt changed. It costs $7.45 a day."
    )


def test_a_lasting_drop_does_not_become_its_own_baseline(alerts):
    rows = alerts("lasting", "hit_rate_drop")
    assert [row["day"].day for row in rows] == list(range(17, 26))
    assert {(row["began_at"], row["is_open"]) for row in rows} == {(utc(BREAK), True)}
    assert [row["day"] for row in rows if row["is_latest"]] == [LAST_DAY]


def test_a_drop_that_comes_with_a_volume_never_seen_before_lasts_too(alerts):
    rows = alerts("lasting-and-busier", "hit_rate_drop")
    assert {(row["began_at"], row["is_open"]) for row in rows} == {(utc(BREAK), True)}


def test_a_drop_too_late_to_show_on_its_day_keeps_its_hour(alerts):
    began = {row["began_at"] for row in alerts("before-midnight", "hit_rate_drop")}
    assert began == {utc(BREAK + 9 * HOUR)}


def test_a_nightly_job_costs_one_run_a_day(alerts):
    last = alerts("nightly", "hit_rate_drop")[-1]
    assert last["usd_per_day"] == pytest.approx(120 * 9000 * 2.3e-6)


def test_a_mended_drop_is_closed_with_its_total(alerts):
    (row,) = alerts("mended")
    assert (row["is_open"], row["ended_at"]) == (False, utc(BREAK + 5 * HOUR))
    assert row["title"] == "Hit rate fell, now over"
    assert "recovered on 2026-03-17 at 19:00 UTC" in row["message"]
    assert f"It cost ${DROP_USD_PER_DAY * 5 / 24:.2f}, at $7.45 a day." in row["message"]


def test_a_drop_whose_logs_stop_stays_open(alerts):
    for kind in ("hit_rate_drop", "writes_without_reads"):
        last = alerts("cut-off", kind)[-1]
        assert (last["day"].day, last["is_open"], last["ended_at"]) == (15, True, None)


def test_a_drop_that_became_the_normal_is_not_called_over(tmp_path):
    store = steady.store_of(
        tmp_path, [("w", broken(regular(days=40, pause=600), MONDAY + 5 * DAY))]
    )
    (title,) = {row["title"] for row in alerts_of(store) if row["kind"] == "hit_rate_drop"}
    assert title == "Hit rate fell, not known to be over"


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
        ("cut-off", "silent_feed"),
    }


@pytest.fixture(scope="module")
def store_of_days(tmp_path_factory):
    @cache
    def make(days):
        calls = regular(days=days, pause=1200)
        return steady.store_of(tmp_path_factory.mktemp("fed"), [("w", calls)])

    return make


@pytest.mark.parametrize(
    ("data_days", "runs", "now", "is_silent"),
    [
        # Each run is its day, counted from the end of the data, and what it added.
        (10, [(night - 3.75, 360) for night in range(5)], 1.15, False),
        (10, [(night - 3.75, 360) for night in range(5)], 2.25, True),
        (2, [(-0.75, 360), (0.25, 360)], 2.25, True),
        (1, [(0.25, 360)], 1.15, False),
        (1, [(0.25, 360)], 2.25, True),
        (10, [(90, 3600)], 95, False),
        (10, [(90, 3600), (92, 0)], 92, True),
    ],
)
def test_a_store_that_is_fed_runs_on_the_wall_clock(store_of_days, data_days, runs, now, is_silent):
    warehouse = Warehouse(store_of_days(data_days), Config())
    warehouse.require("ingest_runs", "utc_now")
    end = utc(MONDAY + data_days * DAY)
    warehouse.connection.execute(f"""
        delete from ingest_runs;
        create or replace macro utc_now() as timestamp '{end + timedelta(now)}';
    """)
    warehouse.connection.executemany(
        "insert into ingest_runs (finished_at, added) values (?, ?)",
        [(end + timedelta(day), added) for day, added in runs],
    )
    rows = warehouse.rows("select distinct workload, is_open from silence_alerts(watched_hours)")
    assert rows == [{"workload": "w", "is_open": True}] * is_silent


def test_dollars_in_doubt_are_an_alert_from_a_hundredth_of_the_day(cli, write_log, query):
    def call(workload, number, cost):
        return {
            "request_id": f"{workload}-call-{number}",
            "timestamp": MONDAY + number,
            "workload": workload,
            "model": "claude-sonnet-5",
            "usage": {"input_tokens": 500_000, "output_tokens": 0},
            "spend": cost,
        }

    # Each call costs $1, and the first of each workload claims to cost $2.
    sizes = {"few": 10, "many": 500}
    calls = [call(name, n, 1 if n else 2) for name, size in sizes.items() for n in range(size)]
    cli("ingest", write_log(calls), "--map", "logged_usd=spend")
    (alert,) = query("from alerts where kind = 'doubtful_usd'")
    assert (alert["workload"], alert["is_open"]) == ("few", True)
    assert alert["message"].startswith("Its cost on 2026-03-02 may be out by $1.00")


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
