"""Planted fixes, and changes of traffic that only look like one, over 20 days."""

from itertools import product
from random import Random

import pytest

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.selection import Selection
from tests.watch import steady
from tests.watch.steady import DAY, HOUR, MONDAY, after, broken, regular, utc

DAYS = 20
FIX = MONDAY + 10 * DAY + 14 * HOUR  # Thursday 12 March, 14:00
BACK = FIX + 4 * DAY
CALLS = regular(DAYS, pause=280)
RARE = regular(DAYS, pause=1200, read=0, written=9000)


def usd(calls):
    """The input bill at Sonnet 5's list prices."""
    return 1e-6 * sum(
        2 * call.uncached + 0.2 * call.read + (4 if call.is_1h else 2.5) * call.written
        for call in calls
    )


def since(start, calls):
    return [call for call in calls if call.at >= start]


def until(stop, calls):
    return [call for call in calls if call.at < stop]


def tenants(long_from):
    return list(steady.tenants(Random(1), 400, steady.waking, range(DAYS), 6, long_from))


def planted():
    """Yield each fix: its name, its cause, the calls as logged, and the same calls unfixed."""

    def mended(name, calls, start=0, share=1):
        logged, unfixed = (broken(calls, start, stop, share) for stop in (FIX, float("inf")))
        return name, "prefix_changed", logged, unfixed

    yield mended("chronic", CALLS)
    yield mended("regression", CALLS, start=FIX - 3 * DAY)
    yield mended("grown", until(FIX, CALLS) + since(FIX, regular(DAYS, pause=100)))
    yield mended("shrunk", until(FIX, regular(DAYS, pause=100)) + since(FIX, CALLS))
    yield mended("uneven", steady.traffic(steady.one_prefix, 1000, steady.waking, range(DAYS)))
    hourly = after(FIX + 1, after(FIX, RARE, is_1h=True), read=9000, written=0)
    yield "longer-ttl", "expired", hourly, RARE
    # Every minute, the 5-minute TTL would have kept the prefix too.
    busy = since(BACK, regular(DAYS, pause=60))
    yield "then-busier", "expired", until(BACK, hourly) + busy, until(BACK, RARE) + busy
    yield "tenants", "expired", tenants(FIX), tenants(float("inf"))
    off = after(0, CALLS, read=0, uncached=10000)
    yield "turned-on", "not_enabled", until(FIX, off) + since(FIX, CALLS), off
    yield "turned-off", "write_premium", after(FIX, RARE, written=0, uncached=10000), RARE


def lookalikes():
    faulty = broken(CALLS, 0)
    beside = [call._replace(at=call.at + 100, read=5000) for call in CALLS]
    yield "healthy", CALLS
    yield "unfixed", faulty
    yield "stopped", until(FIX, faulty)
    yield "quieter", until(FIX, faulty) + since(FIX, faulty[::10])
    yield "denser", until(FIX, RARE) + since(FIX, CALLS)
    yield "faulty-part-left", until(FIX, faulty) + beside
    yield "drowned", faulty + since(FIX, regular(DAYS, pause=140, read=70000))
    yield "other-model", until(FIX, faulty) + since(FIX, after(0, CALLS, model="claude-opus-5"))
    yield "shorter-questions", after(FIX, after(0, CALLS, uncached=9000), uncached=100)
    yield "brief-incident", broken(CALLS, FIX - 5 * HOUR, FIX)


PLANTED = {name: rest for name, *rest in planted()}
LOOKALIKES = dict(lookalikes())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    workloads = {name: logged for name, (_, logged, _) in PLANTED.items()} | LOOKALIKES
    workloads["relapse"] = broken(broken(CALLS, 0, FIX), BACK)
    workloads["twice"] = broken(broken(CALLS, 0, FIX), BACK, BACK + 2 * DAY)
    # Each prefix has a size of its own, and the logs name it.
    named = {
        name: [
            call._replace(fields={"prefix_id": f"{name}-{call.read + call.written or 9000}"})
            for call in calls
        ]
        for name, calls in workloads.items()
    }
    return steady.store_of(tmp_path_factory.mktemp("fixes"), named.items())


def fixes_of(store, **selection):
    return Warehouse(store, Config(), Selection(**selection)).rows("from fixes")


@pytest.fixture(scope="module")
def fixes(store):
    rows = fixes_of(store)
    return lambda workload: [row for row in rows if row["workload"] == workload]


@pytest.mark.parametrize("workload", PLANTED)
def test_a_fix_is_dated_to_the_hour_and_valued_within_5_percent(fixes, workload):
    cause, logged, unfixed = PLANTED[workload]
    (fix,) = fixes(workload)
    assert (fix["fixed_at"], fix["cause"], fix["reopened_at"]) == (utc(FIX), cause, None)
    assert fix["realised_usd"] == pytest.approx(usd(unfixed) - usd(logged), rel=0.05)


@pytest.mark.parametrize("workload", ["chronic", "regression", "longer-ttl", "turned-off"])
def test_on_unchanged_traffic_the_promise_is_what_30_fixed_days_save(fixes, workload):
    _, logged, unfixed = PLANTED[workload]
    days = (MONDAY + DAYS * DAY - FIX) / DAY
    (fix,) = fixes(workload)
    saved = usd(unfixed) - usd(logged)
    assert fix["promised_30d_usd"] == pytest.approx(saved / days * 30, rel=0.02)
    assert fix["expected_usd"] == pytest.approx(saved, rel=0.02)


def test_the_sentence_holds_the_saving_against_the_promise(fixes):
    # 8,136 calls since, where the promise counted on 2,905, each $0.0207 cheaper.
    (fix,) = fixes("grown")
    assert fix["message"].startswith(
        "grown was fixed on 12 Mar 2026 and has saved $168 since, against $60."
    )


@pytest.mark.parametrize("workload", LOOKALIKES)
def test_a_change_in_traffic_alone_is_no_fix(fixes, workload):
    assert fixes(workload) == []


def test_a_fault_that_comes_back_reopens_and_stops_the_count(fixes):
    (fix,) = fixes("relapse")
    assert (fix["fixed_at"], fix["reopened_at"]) == (utc(FIX), utc(BACK))
    assert fix["realised_usd"] == pytest.approx(4 * DAY / 280 * 9000 * 2.3e-6, rel=0.01)
    assert "the fault came back on 16 Mar 2026" in fix["message"]


def test_a_fault_that_is_back_is_an_open_alert_until_it_is_fixed_again(store):
    sql = "select workload, began_at from alerts where kind = 'fault_returned' and is_open"
    rows = Warehouse(store, Config()).rows(sql)
    assert rows == [{"workload": "relapse", "began_at": utc(BACK)}]


def test_a_second_fix_of_one_fault_is_a_row_of_its_own(fixes):
    rows = fixes("twice")
    assert [row["fixed_at"] for row in rows] == [utc(BACK + 2 * DAY), utc(FIX)]
    saved = (MONDAY + DAYS * DAY - FIX - 2 * DAY) / 280 * 9000 * 2.3e-6
    assert sum(row["realised_usd"] for row in rows) == pytest.approx(saved, rel=0.01)


def test_the_running_total_outlives_the_window(store, fixes):
    (fix,) = fixes_of(store, since="2026-03-20T07:30", workloads=["chronic"])
    assert fix["realised_usd"] == pytest.approx(fixes("chronic")[0]["realised_usd"])


def test_steady_traffic_shows_no_fix(tmp_path):
    workloads = (
        (f"w{number}", steady.traffic(shape, 150, rhythm, range(21), seed=3))
        for number, (shape, rhythm) in enumerate(product(steady.SHAPES, steady.RHYTHMS))
    )
    assert fixes_of(steady.store_of(tmp_path, workloads)) == []
