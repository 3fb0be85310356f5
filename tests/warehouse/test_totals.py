"""hit_rates, spend, break_even and rate_limits."""

import pytest

from tests.warehouse.stores import call, make_store, pairs, warehouse_on

CONFIG = """
[[rate_limits]]
model = "claude-sonnet-5"
input_tokens_per_minute = 2000

[[rate_limits]]
model = "claude-sonnet-5"
account = "small"
input_tokens_per_minute = 400
"""
LOAD = {
    "uncached": 100,
    "read": 8000,
    "write": 400,
    "at": "2026-12-02T09:30:59",
    "workload": "load",
}
CALLS = [
    call("gpt-4o", uncached=3072, read=1024, workload="half"),
    call("gpt-4o", "2026-12-01T15:00", uncached=4096, workload="half"),
    call(uncached=8000, read=None, write=None, workload="silent"),
    call(uncached=8000, read=None, write=None, workload="mixed"),
    call(uncached=100, read=600, write=300, workload="mixed"),
    call("claude-example-9", uncached=1000, workload="trial"),
    call(uncached=1000, workload="trial", logged_usd=0.0021),
    call(at=None, uncached=5, workload="untimed"),
    call("claude-opus-5-5", workload="prices"),
    call("claude-fable-5-1", workload="prices", tier="batch"),
    call("claude-sonnet-5-5", "2026-10-01", workload="prices"),
    call("gpt-5.6-terra", workload="prices"),
    call(**LOAD, account="claude"),
    call(**LOAD, account="small"),
    call("claude-3-5-haiku-20241022", **LOAD, account="haiku"),
    call("gpt-5.6-terra", **LOAD, account="openai"),
    call("gpt-5.6-terra", **LOAD, account="bedrock", provider="bedrock"),
]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return warehouse_on(make_store(tmp_path_factory.mktemp("store"), CALLS), CONFIG)


@pytest.mark.parametrize(
    ("workload", "rates"),
    [("half", (0.125, 0.5, None)), ("silent", (None, None, None)), ("mixed", (0.6, 1, 2))],
)
def test_hit_rates_are_ratios_of_known_sums(warehouse, workload, rates):
    (row,) = warehouse.rows("from hit_rates where workload = ?", [workload])
    assert (row["token_hit_rate"], row["request_hit_rate"], row["reads_per_write"]) == rates


def test_spend_shows_what_it_could_not_price(warehouse):
    (row,) = warehouse.rows("""
        select sum(total_usd) as usd, sum(logged_usd) as logged, sum(unpriced_requests) as unpriced
        from spend where workload = 'trial'
    """)
    assert row == pytest.approx({"usd": 0.002, "logged": 0.0021, "unpriced": 1})


@pytest.mark.parametrize("view", ["hourly_usage", "spend", "hit_rates"])
def test_totals_hold_every_request_timed_or_not(warehouse, view):
    totals = pairs(warehouse, f"select sum(requests), sum(prompt_tokens) from {view}")
    assert totals == {len(CALLS): sum(row["prompt_tokens"] for row in CALLS)}


@pytest.mark.parametrize(
    ("model", "ttl", "reuses", "hit_rate"),
    [
        ("claude-sonnet-5", 300, 0.28, 0.22),
        ("claude-sonnet-5", 3600, 1.11, 0.53),
        ("claude-opus-5-5", 300, 0.26, 0.21),
        ("claude-opus-5-5", 3600, 1.05, 0.51),
        ("claude-fable-5-1", 3600, 1 / 0.975, 1 / 1.975),
        ("claude-sonnet-5-5", 3600, 1.11, 0.53),  # last used before its reads were halved
        ("gpt-5.6-terra", 43200, 1.5 / 0.9, 0.625),
        ("gpt-4o", 1800, 0, 0),
    ],
)
def test_break_even(warehouse, model, ttl, reuses, hit_rate):
    (row,) = warehouse.rows("from break_even where model = ? and ttl_seconds = ?", [model, ttl])
    assert (row["reuses"], row["hit_rate"]) == pytest.approx((reuses, hit_rate), abs=0.005)


def test_break_even_lists_only_the_ttls_on_offer(warehouse):
    sql = """
        select provider, list(ttl_seconds order by ttl_seconds) from break_even
        where model = 'gpt-5.6-terra' group by all
    """
    assert pairs(warehouse, sql) == {"openai": [1800, 43200], "bedrock": [1800]}


def test_reads_are_exempt_from_the_limit_on_claude_and_bedrock(warehouse):
    sql = """
        select account, [counted_tokens, exempt_tokens] from rate_limits
        where minute = '2026-12-02 09:30'
    """
    exempt, counted = [500, 8000], [8500, 0]
    assert pairs(warehouse, sql) == {
        "claude": exempt,
        "small": exempt,
        "bedrock": exempt,
        "openai": counted,
        "haiku": counted,
    }


def test_headroom_uses_the_account_s_own_limit(warehouse):
    headroom = pairs(warehouse, "select account, headroom_share from rate_limits")
    assert [headroom[name] for name in ("claude", "small", "openai")] == [0.75, -0.25, None]


def test_bedrock_counts_output_against_the_limit_by_the_model_s_weight(tmp_path):
    models = {"nova-pro": 1, "claude-sonnet-4-6": 5, "claude-sonnet-5": 10, "claude-opus-4-8": 15}
    calls = [call(name, provider="bedrock", uncached=7, output_tokens=100) for name in models]
    warehouse = warehouse_on(make_store(tmp_path, calls))
    counted = pairs(warehouse, "select model, counted_tokens from rate_limits")
    assert counted == {name: 7 + 100 * weight for name, weight in models.items()}


def test_models_in_a_pool_share_its_limit(tmp_path):
    calls = [call(f"claude-{name}", uncached=300) for name in ("opus-4-5", "opus-4-8", "opus-5")]
    config = "[[rate_limits]]\nmodel = 'claude-opus-4-6'\ninput_tokens_per_minute = 1000"
    warehouse = warehouse_on(make_store(tmp_path, calls), config)
    headroom = pairs(warehouse, "select model, headroom_share from rate_limits")
    assert headroom == {"claude-opus-4-5": 0.4, "claude-opus-4-8": 0.4, "claude-opus-5": None}


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"since": "2026-12-01T13:00", "timezone": "Asia/Kolkata"},
        {"until": "2026-12-01T13:00", "untimed": True},
        {"workloads": ["half", "trial"], "models": ["gpt-4o"], "providers": ["OpenAI"]},
    ],
)
def test_totals_that_are_kept_by_day_equal_those_of_the_requests(tmp_path, monkeypatch, selection):
    monkeypatch.setattr("cachetally.analysis.hours.KEPT_FROM_ROWS", 0)
    store = make_store(tmp_path, CALLS)
    warehouse_on(store).require("hourly_usage")
    for config in ("", "[[discounts]]\npercent = 50"):
        warehouse = warehouse_on(store, config, **selection)
        kept = warehouse.rows("from hourly_usage order by all")
        assert "hourly_sums" not in warehouse.created
        assert kept == warehouse.rows("from hourly_sums order by all") != []
