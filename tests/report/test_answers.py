"""The report's figures against arithmetic, and what it says where it cannot know."""

import json

import pytest

from tests.report.traffic import PREFIX, call, expiring, healthy, invoke, run, without_cache_fields

DAY = 24 * 60


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Two days of an expiring, a healthy, a countless and an unpriced workload."""
    folder = tmp_path_factory.mktemp("mixed")
    config = folder / "config.toml"
    config.write_text('[workloads.chat]\nbilling = "subscription"\nteam = "care"\n')
    records = [
        *expiring("sync", 144),
        *healthy("chat", 100, start=DAY, session_id="talk"),
        *without_cache_fields("faq", 50),
        *healthy("trial", 10, model="claude-example-9"),
    ]
    summary = run(folder, records, "--config", config)
    printed = invoke(folder, "report", "--json", "--config", config)
    return summary, json.loads(printed)


def test_totals(mixed):
    totals = mixed[1]["totals"]
    assert (totals["requests"], totals["days"], totals["workloads"]) == (304, 2, 4)
    assert totals["no_cache_input_usd"] == pytest.approx(294 * 0.2)
    assert totals["input_usd"] == pytest.approx(145 * 0.25 + 99 * 0.02 + 50 * 0.2)
    assert totals["saved_usd"] == pytest.approx(99 * 0.18 - 145 * 0.05)
    assert totals["lost_usd"] == pytest.approx(143 * 0.23)
    # Requests with no cache fields are not misses.
    assert totals["token_hit_rate"] == pytest.approx((99 + 9) / 254)


def test_a_weak_finding_is_in_no_headline(mixed):
    summary, report = mixed
    one_hour_saving = 144 * 0.25 - (0.4 + 143 * 0.02)
    assert report["totals"]["could_save_usd"] == pytest.approx(one_hour_saving, rel=0.01)
    assert report["totals"]["weak_saving_usd"] == pytest.approx(49 * 0.18 - 0.05, rel=0.05)
    assert "Caching saved $10.57 in 2 days. One change would have saved $32." in summary
    assert "Might save up to" in summary


def test_the_waterfall_adds_up(mixed):
    steps = mixed[1]["waterfall"]
    assert steps["read_saving_usd"] == pytest.approx(99 * 0.18)
    assert steps["write_premium_usd"] == pytest.approx(145 * 0.05)
    assert steps["fix_saving_usd"] == 0
    assert steps["best_input_usd"] == pytest.approx(48.23 - 32.74, rel=0.02)


def test_unknown_is_not_zero(mixed):
    rows = {row["workload"]: row for row in mixed[1]["workloads"]}
    for column in ("token_hit_rate", "saved_usd", "lost_usd", "could_save_usd"):
        assert rows["faq"][column] is None
    for column in ("input_usd", "saved_usd", "lost_usd", "could_save_usd"):
        assert rows["trial"][column] is None
    assert rows["trial"]["token_hit_rate"] == 0.9
    assert (rows["chat"]["lost_usd"], rows["chat"]["could_save_usd"]) == (0, 0)


def test_what_touches_the_totals_is_said_beside_them(mixed):
    summary = mixed[0]
    assert "$2.23 of the input cost is on a subscription" in summary
    assert "leave out 10 requests with no price (3.3% of input tokens)" in summary
    assert "leave out 50 requests with no cache fields (16% of input tokens)" in summary
    assert "Lost to misses: $32.89 (a ceiling, not a saving) $32.89 100% Expired" in summary


def test_the_last_day_against_the_one_before(mixed):
    change = mixed[1]["change"]
    assert change["days"] == 1
    assert change["previous"]["token_hit_rate"] == pytest.approx(9 / 82)
    assert change["current"]["token_hit_rate"] == pytest.approx(99 / 172)


def test_details(mixed):
    details = mixed[1]["details"]
    sync, chat = details["workloads"]["sync"], details["workloads"]["chat"]
    assert [(row["to_seconds"], row["unread_share"]) for row in sync["gaps"]] == [(1800, 1)]
    outcomes = {row["outcome"]: row["outcome_requests"] for row in sync["timelines"]}
    assert outcomes == {"write": 1, "expired": 143}
    assert [miss["lost_usd"] for miss in sync["worst_misses"]] == pytest.approx([0.23] * 5)
    assert [turn["read_tokens"] for turn in chat["turns"]] == [0] + [PREFIX] * 99
    teams = [row for row in details["overall"]["spend"] if row["dimension"] == "team"]
    assert (teams[1]["name"], teams[1]["total_usd"]) == ("care", pytest.approx(2.23 + 100 * 0.001))
    five_minutes = details["overall"]["coverage"][0]
    assert five_minutes["request_share"] == pytest.approx((99 + 49 + 9) / 300)


def test_repeats_with_no_cache_fields_are_not_drawn_as_misses(mixed):
    (gaps,) = mixed[1]["details"]["workloads"]["faq"]["gaps"]
    assert (gaps["unread_share"], gaps["unknown_share"], gaps["assumed_share"]) == (0, 1, 1)


def test_input_that_is_never_cached_does_not_count_against_break_even(tmp_path):
    records = healthy("search", 2)
    for record in records:
        record["response"]["usage"]["input_tokens"] = 4 * PREFIX
    run(tmp_path, records)
    (row,) = json.loads(invoke(tmp_path, "report", "--json"))["workloads"]
    # A hit rate of 10% is under the usual 22%, and yet caching pays.
    assert (row["token_hit_rate"], row["saved_usd"]) == pytest.approx((0.1, 0.13))
    assert row["break_even_hit_rate"] == pytest.approx(0.25 / 1.15 / 5)


def test_misses_with_no_cause_are_not_called_healthy(tmp_path):
    misses = [call("chat", minute + 0.5, write=PREFIX) for minute in range(5, 100, 10)]
    # Each paid $0.25 for what it could have read for $0.02.
    assert "cannot explain $2.30 of misses" in run(tmp_path, healthy("chat", 100) + misses)


def test_calls_logged_by_two_layers_are_said_to_count_twice(tmp_path):
    direct = healthy("chat", 30)
    gateway = [
        {
            "id": f"chatcmpl-{number}",
            "call_type": "acompletion",
            "model": "claude-sonnet-5",
            "custom_llm_provider": "anthropic",
            "startTime": 1793577600 + 60 * number,
            "endTime": 1793577601 + 60 * number,
            "prompt_tokens": PREFIX,
            "completion_tokens": 100,
            "response_cost": 0.02,
            "metadata": {"usage_object": record["response"]["usage"] | {"prompt_tokens": PREFIX}},
        }
        for number, record in enumerate(direct)
    ]
    assert "Every total counts 30 calls ($0.86) twice" in run(tmp_path, direct + gateway)


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([], "No requests to report on"),
        ([call("a", 0, write=2000)], "That is too few requests to show what to change."),
        (without_cache_fields("a", 3, "mystery"), "These logs do not say whether caching pays"),
        ([call("a", 0, read=1000, timestamp=None)], "Caching saved only $0.0018. Log each request"),
    ],
    ids=["empty", "one request", "all unknown", "no times"],
)
def test_thin_logs_get_words_and_no_blank_chart(tmp_path, records, words):
    assert words in run(tmp_path, records)
    page = (tmp_path / "out/index.html").read_text().split("<script>")[0]
    assert words.split(".")[0] in page
    assert '"y":[]' not in page
    assert "None" not in page.replace("None of", "")
