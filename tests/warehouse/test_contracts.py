"""Contract prices, discounts and the model map."""

import pytest

from cachetally.errors import CachetallyError
from tests.warehouse.stores import call, make_store, pairs, warehouse_on

K = 10_000
PROFILE = "arn:aws:bedrock:eu-west-1:111122223333:application-inference-profile/K3X"
CALLS = {
    "plain": call(uncached=K),
    "later": call(at="2026-12-02", uncached=K),
    "read": call(read=K),
    "write": call(write=K, write_1h_tokens=K),
    "output": call(output_tokens=K),
    "batch": call(uncached=K, tier="batch"),
    "sibling": call("claude-sonnet-5-5", uncached=K),
    "dated": call("claude-haiku-4-5-20251001", uncached=K),
    "bedrock": call(uncached=K, provider="bedrock", geo="global"),
    "bedrock flex": call(uncached=K, provider="bedrock", geo="global", tier="flex"),
    "long": call("gpt-5.6-terra", uncached=30 * K),
    "own": call("house-model", uncached=K, read=K, write=K, output_tokens=K),
    "profile": call(PROFILE, uncached=K, provider="bedrock"),
}
SONNET = "[[prices]]\nmodel = 'claude-sonnet-5'\n"
CASES = {
    "cache prices follow the input price, and a tier keeps its factor": (
        SONNET + "input = 1",
        {"plain": 1, "read": 0.1, "write": 2, "output": 10, "batch": 0.5, "sibling": 2},
    ),
    "one price alone": (SONNET + "read = 0.05", {"plain": 2, "read": 0.05, "write": 4}),
    "until includes its day": (SONNET + "input = 1\nuntil = 2026-12-01", {"plain": 1, "later": 2}),
    "since": (SONNET + "input = 1\nsince = 2026-12-02", {"plain": 2, "later": 1}),
    "the narrower entry wins": (
        f"{SONNET}input = 1.5\nprovider = 'bedrock'\n{SONNET}input = 1",
        {"plain": 1, "bedrock": 1.5},
    ),
    "a tier's own price is final": (
        f"{SONNET}input = 0.7\ntier = 'batch'\n{SONNET}input = 0.9\ntier = 'flex'",
        {"plain": 2, "batch": 0.7, "bedrock flex": 0.9},
    ),
    "long prompts keep their surcharge": (
        "[[prices]]\nmodel = 'gpt-5.6-terra'\ninput = 1",
        {"long": 60},
    ),
    "an undated name covers snapshots": (
        "[[prices]]\nmodel = 'claude-haiku-4.5'\ninput = 0.5",
        {"dated": 0.5},
    ),
    "an unlisted model": (
        "[[prices]]\nmodel = 'House-Model'\ninput = 1\nread = 0.25\noutput = 4",
        {"own": 6.25},
    ),
    "discounts do not stack": (
        "[[discounts]]\npercent = 25\nprovider = 'bedrock'\n[[discounts]]\npercent = 10",
        {"plain": 1.8, "output": 9, "bedrock": 1.5, "own": None},
    ),
    "a discount that changes": (
        "[[discounts]]\npercent = 10\n[[discounts]]\npercent = 25\nsince = 2026-12-02",
        {"plain": 1.8, "later": 1.5},
    ),
    "a contract is not discounted": (
        f"{SONNET}input = 1\n[[discounts]]\npercent = 50",
        {"plain": 1, "sibling": 1},
    ),
    "a mapped profile": (f"[models]\n'{PROFILE}' = 'claude-opus-5'", {"profile": 5.5}),
    "a profile mapped to a global one": (
        f"[models]\n'{PROFILE}' = 'global.anthropic.claude-opus-5'",
        {"profile": 5},
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    calls = [row | {"request_id": name} for name, row in CALLS.items()]
    return make_store(tmp_path_factory.mktemp("store"), calls)


@pytest.mark.parametrize("case", CASES)
def test_the_config_reprices_a_store_as_it_stands(store, case):
    config, expected = CASES[case]
    cents = pairs(warehouse_on(store, config), "select request_id, total_usd * 100 from costs")
    assert {name: cents[name] for name in expected} == pytest.approx(expected)


def test_an_unlisted_model_needs_a_read_price(store):
    warehouse = warehouse_on(store, "[[prices]]\nmodel = 'house-model'\ninput = 1\noutput = 4")
    with pytest.raises(CachetallyError, match=r"house-model .* add read"):
        warehouse.require("costs")
