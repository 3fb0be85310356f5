"""Calls that a gateway and the provider both logged, under different ids."""

import datetime

import pytest

from tests.warehouse.stores import call, make_store, pairs, warehouse_on

COUNTS = "select layer, count(*) from requests group by all"
EXTRA = "select workload, sum(extra_requests) from layer_overlaps group by all"


def logged(layer, workload, seconds, size, model="claude-haiku-4-5-20251001"):
    at = datetime.datetime.fromisoformat("2026-12-01T23:50") + datetime.timedelta(seconds=seconds)
    return call(model, str(at), uncached=size, output_tokens=50, layer=layer, workload=workload)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """20 calls in both logs, one across midnight. 5 more in each log alone."""
    calls = []
    for index in range(20):
        seconds, size = 59 + 60 * index, 1000 + index
        calls.append(logged("gateway", "chat", seconds, size, "claude-haiku-4-5"))
        calls.append(logged("provider", "role", seconds + 2, size))
    calls += [logged("gateway", "chat", 60 * index, 5000 + index) for index in range(5)]
    calls += [logged("provider", "role", 60 * index, 7000 + index) for index in range(5)]
    return make_store(tmp_path_factory.mktemp("store"), calls)


def test_both_sides_are_named_and_the_excess_is_counted_once(store):
    warehouse = warehouse_on(store)
    assert pairs(warehouse, COUNTS) == {"gateway": 25, "provider": 25}
    assert pairs(warehouse, EXTRA) == {"chat": 0, "role": 20}
    sql = "select layers, sum(extra_usd) from layer_overlaps group by all"
    usd = (sum(range(1000, 1020)) + 20 * 50 * 5) / 1e6
    assert pairs(warehouse, sql) == {"gateway, provider": pytest.approx(usd)}


@pytest.mark.parametrize(("kept", "other"), [("gateway", "provider"), ("provider", "gateway")])
def test_the_named_layer_drops_only_the_other_s_copies(store, kept, other):
    warehouse = warehouse_on(store, f"analysis.layer = '{kept}'")
    assert pairs(warehouse, COUNTS) == {kept: 25, other: 5}
    assert warehouse.rows("from layer_overlaps") == []
    assert len(warehouse.rows("from reuse")) == 30


def test_naming_a_third_layer_settles_nothing(store):
    warehouse = warehouse_on(store, "analysis.layer = 'trace'")
    assert pairs(warehouse, EXTRA) == {"chat": 0, "role": 20}


def test_query_warns_until_the_overlap_is_settled(store, cli, tmp_path):
    arguments = ("query", "select count(*) from requests", "--store", store.location)
    assert "40 of these requests" in cli(*arguments).stderr
    assert cli(*arguments, "--since", "2026-12-02T12:00").stderr == ""
    assert "20 of these requests" in cli(*arguments, "--workload", "chat").stderr
    (tmp_path / "cachetally.toml").write_text("analysis.layer = 'gateway'")
    assert cli(*arguments).stderr == ""


def test_equal_calls_pair_off_one_to_one(tmp_path):
    calls = [logged("gateway", "chat", seconds, 900) for seconds in (0, 1)]
    calls += [logged("provider", "role", seconds, 900) for seconds in (0, 1, 2, 3000)]
    warehouse = warehouse_on(make_store(tmp_path, calls), "analysis.layer = 'gateway'")
    assert pairs(warehouse, COUNTS) == {"gateway": 2, "provider": 2}


def test_a_chance_match_between_unrelated_workloads_is_no_overlap(tmp_path):
    calls = [logged("agent", "coding", index, 1000 + index) for index in range(30)]
    calls += [logged("provider", "role", index, 1029 + index) for index in range(30)]
    assert warehouse_on(make_store(tmp_path, calls)).rows("from layer_overlaps") == []


def test_copies_are_found_across_batches_of_days(store, monkeypatch):
    monkeypatch.setattr("cachetally.analysis.overlap.BATCH_ROWS", 1)
    assert pairs(warehouse_on(store), EXTRA) == {"chat": 0, "role": 20}


def test_one_layer_is_never_searched(tmp_path):
    store = make_store(tmp_path, [logged("gateway", "chat", 0, 900) for _ in range(2)])
    assert warehouse_on(store).rows("from layer_overlaps") == []
    assert list(tmp_path.rglob("copies-*")) == []
