"""However days are grouped, cut or priced, the derived files give the same answers."""

import random

import pytest

from cachetally.analysis import links
from tests.cache.given import DAY, HOUR, MINUTE, at, body, turn
from tests.warehouse.stores import make_store, pairs, warehouse_on

VIEWS = ("reuse", "gaps", "misses", "ttl_coverage", "backtest")


def traffic():
    """Conversations, a named prefix and bodies, each running over several midnights."""
    dice, requests = random.Random(3), [at(0, write=9000) | {"started_at": None}]
    for name in ("session", "key", "body"):
        seconds = 0
        for count in range(1, 25):
            gap = dice.choice([20, 20, 20 * MINUTE, 14 * HOUR])
            seconds += gap
            size = 5000 if name == "key" else 2000 + 1000 * count
            read = (gap == 20 and count > 1) * (size if name == "key" else size - 1000)
            fields = {
                "session": {"session_id": "s"},
                "key": {"prefix_id": "p"},
                "body": {"prompt": body("m" * count)},
            }[name]
            requests.append(at(seconds, read, size - read, workload=name, **fields))
    return requests


def answers(warehouse):
    def rounded(value):
        return round(value, 6) if isinstance(value, float) else value

    return {
        view: sorted(repr([*map(rounded, row.values())]) for row in warehouse.rows(f"from {view}"))
        for view in VIEWS
    }


def test_days_linked_one_by_one_give_what_they_give_together(tmp_path, monkeypatch):
    store = make_store(tmp_path, traffic())
    together = answers(warehouse_on(store))
    monkeypatch.setattr(links, "BATCH_ROWS", 1)
    assert answers(warehouse_on(store)) == together
    assert len(list(tmp_path.glob("derived/links-*"))) > 5
    assert all(together.values())


def test_a_new_day_leaves_distant_batches_as_they_are():
    class Day:
        rows, columns = links.BATCH_ROWS // 4, ()

    before = links.group_days(dict.fromkeys(range(20_000, 20_030), Day))
    after = links.group_days(dict.fromkeys(range(20_001, 20_031), Day))
    assert max(map(len, before)) == 4
    assert before[1:-1] == after[1:-1]


def test_a_window_that_cuts_a_day_sums_only_its_own_requests(tmp_path):
    turns = [turn(n * HOUR, write=5000 + n) for n in range(30)]
    cut = {"since": "2026-11-02T11:30Z", "until": "2026-11-03T01:30Z"}
    warehouse = warehouse_on(make_store(tmp_path, turns), **cut)
    [row] = warehouse.rows("select sum(tokens) as sent, sum(lost_tokens) as lost from link_totals")
    assert row == {
        "sent": sum(5000 + n for n in range(3, 17)),
        "lost": sum(5000 + n - 1 for n in range(3, 17)),
    }


def test_sums_keep_requests_apart_that_have_different_rates(tmp_path):
    """Sonnet 4.5 costs $3 a million, and $6 in prompts over 200,000 tokens."""
    sizes = (150_000, 250_000)
    requests = [
        at(n * DAY / 9, uncached=size, model="claude-sonnet-4-5") for n, size in enumerate(sizes)
    ]
    [row] = warehouse_on(make_store(tmp_path, requests)).rows(
        "select sum(input_usd) from link_totals"
    )
    assert [*row.values()] == [pytest.approx(0.15 * 3 + 0.25 * 6)]


@pytest.mark.parametrize(
    "requests",
    [
        [],
        [at(0, write=9000) | {"started_at": None}],
        [at(0, uncached=9, provider=None, model=None)],
    ],
)
def test_a_store_with_nothing_to_link_has_every_view(tmp_path, requests):
    found = answers(warehouse_on(make_store(tmp_path, requests)))
    assert [len(found[view]) for view in ("reuse", "gaps", "misses")] == [len(requests), 0, 0]


@pytest.mark.parametrize(
    ("timezone", "days"), [("UTC", ["2026-11-02"]), ("Asia/Kolkata", ["2026-11-02", "2026-11-03"])]
)
def test_an_hours_misses_are_split_where_a_local_day_begins(tmp_path, timezone, days):
    """India's midnight is at 18:30 UTC, between the misses at 18:20 and 18:40."""
    turns = [turn(9 * HOUR + n * 20 * MINUTE, write=5000) for n in range(3)]
    warehouse = warehouse_on(make_store(tmp_path, turns), timezone=timezone)
    rows = warehouse.rows("select day::text as day, requests from hourly_losses order by day")
    assert rows == [{"day": day, "requests": 2 // len(days)} for day in days]


def test_the_cache_models_sums_keep_days_apart_that_have_different_prices(tmp_path):
    """Two writes of 100,000 tokens, at 1.25 times $2 and then 1.25 times $4 a million."""
    config = """
        [[prices]]
        model = "claude-sonnet-5"
        since = 2026-11-03
        input = 4
    """
    writes = [turn(n * DAY, write=100_000, session_id=f"s{n}") for n in (0, 1)]
    warehouse = warehouse_on(make_store(tmp_path, writes), config)
    [row] = warehouse.rows("select sum(input_usd) as usd from priced_trials")
    assert row["usd"] == pytest.approx(0.1 * 2.5 + 0.1 * 5)


@pytest.mark.parametrize("batch_rows", [1, links.BATCH_ROWS])
def test_conversations_that_cross_midnight_are_linked_as_at_noon(tmp_path, monkeypatch, batch_rows):
    """No turn shares a head with another conversation, and each third turn comes too late."""

    def conversations(workload, hours):
        for name, lead in ("a", 30), ("b", 150):
            for n, seconds in enumerate((0, 100, 200, 900, 1000)):
                size = 9000 + 1000 * n + lead
                read = 0 if n in (0, 3) else size - 1000
                start = hours * HOUR - lead + seconds
                yield turn(start, read, size - read, session_id=name, workload=workload)

    monkeypatch.setattr(links, "BATCH_ROWS", batch_rows)
    store = make_store(tmp_path, [*conversations("noon", 3), *conversations("night", 15)])
    warehouse = warehouse_on(store)
    for workload in "noon", "night":
        assert pairs(
            warehouse,
            f"""
            select part || ' ' || prefix_id, sum(tokens) from gaps
            where workload = '{workload}' group by all
            """,
        ) == {"conversation session:a": 42_120, "conversation session:b": 42_600}
    assert pairs(warehouse, "select prefix_id, count(*) from reuse group by all") == {
        "session:a": 10,
        "session:b": 10,
    }
