import json
from itertools import product

import pytest

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.selection import parse_moment
from tests.watch import steady
from tests.watch.steady import DAY, MONDAY, Call, broken

AT = "2026-03-04T00:30"
CHANGE = MONDAY + 2 * DAY + 1800
# Two days on either side, with 360 calls a day.
HITS = [Call(CHANGE + step * 240, 9000, 0, 1000) for step in range(-720, 720)]


def changed(**changes):
    return HITS[:720] + [call._replace(**changes) for call in HITS[720:]]


def scenarios():
    yield "fixed", broken(HITS, 0, CHANGE)
    yield "broken", broken(HITS, CHANGE)
    yield "same", HITS
    yield "few", broken(HITS[715:725], 0, CHANGE)
    yield "new", HITS[720:]
    yield "noisy", broken(HITS[::24], 0, share=0.5)
    yield "cheaper", changed(model="claude-haiku-4-5")
    yield "unlogged", changed(read=None)
    yield "unpriced", [call._replace(model="example-1") for call in broken(HITS, 0, CHANGE)]
    # More is read, and the rest is now written for nothing.
    yield (
        "dearer",
        (
            [call._replace(read=2000, uncached=8000) for call in HITS[:720]]
            + [call._replace(read=2500, written=7500, uncached=0) for call in HITS[720:]]
        ),
    )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return steady.store_of(tmp_path_factory.mktemp("compare"), scenarios())


def compared(store, at):
    rows = Warehouse(store, Config()).rows("from before_and_after(?)", [parse_moment(at, "UTC")])
    return {row["workload"]: row for row in rows}


def test_verdicts(store):
    rows = compared(store, AT)
    assert {workload: row["verdict"] for workload, row in rows.items()} == {
        "fixed": "better",
        "broken": "worse",
        "same": "no_change",
        "few": "too_few_requests",
        "new": "too_few_requests",
        "noisy": "unclear",
        "cheaper": "no_change",
        "unlogged": "unknown",
        "unpriced": "better",
        "dearer": "worse",
    }
    assert [rows[name]["saving_usd"] for name in ("few", "unlogged", "unpriced")] == [None] * 3
    assert rows["cheaper"]["saving_usd"] == pytest.approx(0, abs=1e-9)
    assert rows["cheaper"]["has_other_prices"]


def test_the_figures_of_a_fix(cli, store):
    options = ("--store", store.location, "--workload", "fixed", "--format", "json")
    (row,) = json.loads(cli("compare", "--at", AT, *options).stdout)
    expected = {
        "before_requests": 720,
        "after_requests": 720,
        "before_hit_rate": 0,
        "after_hit_rate": 0.9,
        "before_usd_per_mtok": 0.9 * 2.5 + 0.1 * 2,
        "after_usd_per_mtok": 0.9 * 0.2 + 0.1 * 2,
        "before_cause": "prefix_changed",
        "after_lost_usd": 0,
        "saving_usd": 720 * 9000 * 2.3e-6,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["before_lost_usd"] == pytest.approx(row["saving_usd"], rel=0.01)
    assert row["saving_30d_usd"] == pytest.approx(15 * row["saving_usd"], rel=0.01)


def test_the_verdict_in_words_at_a_local_time(cli, store):
    options = ("--store", store.location, "--timezone", "Europe/Berlin")
    text = cli("compare", "--at", "2026-03-04T01:30", *options).stdout
    assert "fixed: better.\n  Saved $14.90 at the later volume" in text
    assert "few: too few requests to tell" in text


def test_a_date_outside_the_data_names_its_span(cli, store):
    error = cli("compare", "--at", "2026-03-20", "--store", store.location, status=1).stderr
    assert "after 2026-03-20" in error
    assert "2026-03-02 to 2026-03-06" in error


def test_chance_is_seldom_called_a_change(tmp_path):
    shapes = (steady.coins, steady.sessions, steady.agents, steady.uneven_sessions)
    workloads = (
        (f"{shape.__name__} {seed}", steady.traffic(shape, 100, steady.flat, range(4), seed))
        for shape, seed in product(shapes, range(15))
    )
    verdicts = [
        row["verdict"] for row in compared(steady.store_of(tmp_path, workloads), AT).values()
    ]
    assert verdicts.count("better") + verdicts.count("worse") <= 0.05 * len(verdicts)
