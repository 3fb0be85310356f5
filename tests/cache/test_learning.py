"""What the cache model learns from planted traffic: lifetimes, read steps, factors and ranges."""

import random

import pytest

from tests.cache.given import MINUTE, at, body, gpt, turn
from tests.warehouse.stores import make_store, warehouse_on

SIZE, GROWTH = 20_480, 1024


def pairs(count, gap, hits, second=None, **fields):
    """Return conversations of two turns on a cache that fills itself. Hits are spread evenly."""
    name = f"{fields} {gap} {second}"
    return [
        request
        for n in range(count)
        for request in (
            gpt(n, SIZE, 0, session_id=f"{name} {n}", **fields),
            gpt(
                n + gap,
                SIZE + GROWTH,
                SIZE * (n * hits % count < hits),
                session_id=f"{name} {n}",
                **fields,
            )
            | (second or {}),
        )
    ]


@pytest.fixture
def ask(tmp_path):
    def rows(requests, *queries, **selection):
        warehouse = warehouse_on(make_store(tmp_path, requests), **selection)
        found = [[tuple(row.values()) for row in warehouse.rows(query)] for query in queries]
        return found if len(queries) > 1 else found[0]

    return rows


CAUSES = "select cause, count(*) from misses group by all order by all"


def test_a_cache_that_promises_nothing_expires_when_the_log_says_so(ask):
    lifetimes, causes = ask(
        pairs(40, 30, hits=39) + pairs(20, 15 * MINUTE, hits=2),
        "select to_seconds, requests, hit_rate from cache_lifetimes where requests > 0 order by 1",
        CAUSES,
    )
    # The published 30 minutes count as five hits in each band.
    assert lifetimes == [(300, 40, pytest.approx(44 / 45)), (1200, 20, pytest.approx(7 / 25))]
    assert causes == [("expired", 18), ("unexplained", 1)]


def test_one_late_miss_does_not_overturn_the_published_lifetime(ask):
    assert ask(pairs(10, 30, hits=10) + pairs(1, 15 * MINUTE, hits=0), CAUSES) == [
        ("unexplained", 1)
    ]


def test_lifetimes_come_from_all_workloads_whichever_is_chosen(ask):
    many = pairs(40, 30, 40, workload="many") + pairs(20, 15 * MINUTE, 0, workload="many")
    few = pairs(1, 15 * MINUTE, 0, workload="few")
    assert ask(many + few, CAUSES, workloads=("few",)) == [("expired", 1)]


def test_a_broken_workload_does_not_shorten_the_life_of_the_cache(ask):
    requests = pairs(40, 30, 40, workload="sound") + pairs(40, 30, 20, workload="broken")
    assert ask(requests, "select hit_rate from cache_lifetimes where to_seconds = 300") == [(1,)]


def test_reads_that_come_in_steps_are_no_misses_once_the_step_is_known(ask):
    def stepping(turns):
        sizes = [20_000 + 700 * n for n in range(turns)]
        reads = [0] + [size // 2048 * 2048 for size in sizes]
        return [gpt(9 * n, size, reads[n], "gpt-4.1") for n, size in enumerate(sizes)]

    assert ask(stepping(40), "select step_tokens from read_steps", CAUSES) == [[(2048,)], []]


def test_a_change_of_upstream_is_priced_beyond_the_usual_misses(ask):
    gemini = {"model": "gemini-2.5-pro", "provider": "google", "upstream": "a"}
    moved = pairs(40, 30, hits=20, second={"upstream": "b"}, **gemini)
    factors, causes = ask(
        pairs(100, 30, hits=95, **gemini) + moved,
        "select factor, turns, miss_rate, miss_rate_without, excess_usd, cause from miss_factors",
        CAUSES,
    )
    # $1.25 a million as input and $0.125 as a read. Two of the 20 misses were to be expected.
    excess = (20 - 2) * SIZE * (1.25 - 0.125) / 1e6
    assert factors == [("upstream", 40, 0.5, 0.05, pytest.approx(excess), "rerouted")]
    assert causes == [("rerouted", 20), ("unexplained", 5)]


def test_a_change_of_route_that_misses_no_more_than_staying_is_cleared(ask):
    requests = pairs(100, 30, hits=95) + pairs(40, 30, hits=38, second={"deployment": "b"})
    assert ask(requests, "from miss_factors", CAUSES) == [[], [("unexplained", 7)]]


def test_a_factor_names_a_cause_only_where_its_mechanism_is_known(ask):
    requests = pairs(200, 30, hits=200)
    requests += pairs(20, 30, hits=12, second={"preceded_by": "person"})
    requests += pairs(10, 30, hits=2, second={"preceded_by": "person,tools_loaded"})
    requests += pairs(10, 30, hits=10, second={"preceded_by": "retry"})
    factors, misses = ask(
        requests,
        "select factor, turns, cause from miss_factors order by all",
        "select cause, detail, factor, count(*) from misses group by all order by all",
    )
    assert factors == [("person", 20, None), ("tools_loaded", 10, "prefix_changed")]
    assert misses == [
        ("prefix_changed", "tools", "tools_loaded", 8),
        ("unexplained", None, "person", 8),
    ]


def test_a_miss_is_best_effort_only_with_bodies_and_no_promise(ask):
    def unchanged(workload, model, first, second):
        named = {"workload": workload, "account": workload, "model": model}
        marks = [-1] if model.startswith("claude") else []
        return [
            at(0, prompt=body("ab", marks), **first, **named),
            at(20, prompt=body("abc", marks), **second, **named),
        ]

    requests = unchanged("gpt", "gpt-4.1", {"uncached": 4000}, {"uncached": 5000})
    requests += unchanged("claude", "claude-sonnet-5", {"write": 4000}, {"write": 5000})
    requests += pairs(1, 20, hits=0, workload="ids")
    assert ask(requests, "select workload, cause from misses order by all") == [
        ("claude", "unexplained"),
        ("gpt", "best_effort"),
        ("ids", "unexplained"),
    ]


def test_a_guess_is_marked_as_one(ask):
    requests = [at(n * 20, write=5000, prefix_id="p") for n in range(3)]
    assert ask(requests, "select distinct cause, sign, is_guess from misses") == [
        ("prefix_changed", "always_rewritten", True)
    ]


def test_a_conversation_is_not_predicted_from_itself(ask):
    """Alone in the log, it can only be held to the published rule, though every turn missed."""
    turns = [turn(n * 20, write=10_000 + n * 1000) for n in range(20)]
    assert ask(turns, "select observed_read_tokens, predicted_read_tokens from backtest") == [
        (0, sum(10_000 + n * 1000 for n in range(19)))
    ]


def test_the_range_holds_the_bill_and_is_as_wide_as_chance_makes_it(ask):
    dice, requests = random.Random(1), []
    variance = 0
    for number in range(600):
        size, fields = dice.randrange(40, 400) * 128, {"workload": f"app-{number % 60}"}
        for index in range(10):
            read = size * (index > 0 and dice.random() < 0.85)
            # GPT-5.4 costs $2.50 a million as input, and $0.25 as a read.
            variance += (index > 0) * 0.85 * 0.15 * (size * 2.25e-6) ** 2 / 60
            size += dice.randrange(1, 20) * 128
            requests.append(gpt(index * 20, size, read, session_id=str(number), **fields))
    [(held, margin, bias)] = ask(
        requests,
        """select
            avg((observed_input_usd between low_input_usd and high_input_usd)::int),
            avg(high_input_usd - predicted_input_usd),
            sum(predicted_input_usd) / sum(observed_input_usd) - 1
        from backtest""",
    )
    assert held >= 0.9
    assert margin == pytest.approx(1.645 * variance**0.5, rel=0.2)
    assert abs(bias) < 0.02


def test_a_few_logged_bodies_name_the_change_that_the_other_requests_only_suggest(ask):
    def sent(n):
        logged = {"prompt": body("m" * n, clock=n)} if n % 5 < 2 else {}
        return turn(20 * n, write=2000 + 1000 * n, **logged)

    query = "select cause, detail, is_guess, count(distinct request_id) from misses group by all"
    # Of the 18 later turns, only 6, 11 and 16 have a body and follow a turn that has one.
    found = ask([sent(n) for n in range(1, 20)], query)
    assert {row[:2] for row in found} == {("prefix_changed", "timestamp")}
    assert dict(row[2:] for row in found)[True] == 18 - 3


def test_coverage_is_not_called_measured_where_many_requests_have_no_time(ask):
    turns = [turn(200 * n, 5000 * (n > 0), 5000 * (n == 0)) for n in range(10)]
    for untimed in turns[1::3]:
        untimed["started_at"] = None
    [(bound,)] = ask(turns, "select distinct bound from ttl_coverage")
    assert "no time" in bound
