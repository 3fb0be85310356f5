"""The steps that find faults, pick among candidates and name what was lost."""

import pytest

from tests.cache.given import DAY, HOUR, MINUTE, at, body, step, turn
from tests.warehouse.stores import make_store, warehouse_on

FAULTS = """
    select request_key, change_detail, marker_fault, route_change, is_concurrent, break_cause
    from picked where is_link and faults > 0
"""
PARTS = "select from_tokens, to_tokens, part, gap_ms / 1000, clear_gap_ms / 1000 from picked"
SIGNS = "select request_key, sign from picked where is_link and sign is not null"


def test_a_gap_is_followed_for_a_week_and_across_midnight():
    assert step(
        "select request_key, gap_ms / 1000 from picked",
        turn(0, write=5000),
        turn(6 * DAY, write=5100),
        turn(14 * DAY, write=5200),
    ) == [(1, 6 * DAY)]


def test_the_ttl_in_force_is_that_of_the_last_write():
    assert step(
        "select request_key, ttl_seconds from picked",
        at(0, write=5000, write_1h_tokens=5000, prefix_id="p"),
        at(20 * MINUTE, read=5000, prefix_id="p"),
        at(3 * HOUR, write=5000, prefix_id="p"),
        at(4 * HOUR, write=5000, prefix_id="p"),
    ) == [(1, 3600), (2, 3600), (3, 300)]


@pytest.mark.parametrize(
    ("changed", "detail"),
    [
        (body("abc", clock="09:01"), "timestamp"),
        (body("abc", system="edited"), "system"),
        (body("abc", settings=7), "settings"),
        (body("xbc"), "history"),
    ],
)
def test_bodies_name_what_changed_between_turns(changed, detail):
    assert step(
        FAULTS, turn(0, write=4000, prompt=body("ab")), turn(20, write=5000, prompt=changed)
    ) == [(1, detail, None, None, False, None)]


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        (body("ab"), body("ax"), "after_varying_content"),
        (body("ab", marks=[1]), body("abc", marks=[1]), "unmarked"),
        (body("a"), body("a" + "b" * 20), "beyond_lookback"),
    ],
)
def test_bodies_name_the_marker_that_hid_a_repeat(first, second, fault):
    def sent(seconds, prompt):
        cached = prompt["block_tokens"][prompt["marks"][-1] - 1]
        return at(
            seconds, write=cached, uncached=prompt["block_tokens"][-1] - cached, prompt=prompt
        )

    assert step(FAULTS, sent(0, first), sent(20, second)) == [(1, None, fault, None, False, None)]


def test_nineteen_new_blocks_are_within_the_look_back():
    assert not step(
        FAULTS, at(0, write=3000, prompt=body("a")), at(20, write=22_000, prompt=body("a" * 20))
    )


def test_a_message_that_only_grew_is_a_marker_fault_and_no_change():
    grown = body("A", last_opening_hash=1, block_tokens=[2000, 4000])
    assert step(
        FAULTS,
        turn(0, write=3000, prompt=body("a", last_opening_hash=1)),
        turn(20, write=4000, prompt=grown),
    ) == [(1, None, "growing_message", None, False, None)]


def test_a_fallback_to_the_same_model_at_another_provider_is_a_change_of_route():
    assert step(
        FAULTS,
        turn(0, write=5000, model="claude-sonnet-4-5-20250929"),
        turn(20, write=5100, model="claude-sonnet-4-5", provider="bedrock"),
    ) == [(1, None, None, "provider", False, None)]


def test_a_side_call_on_a_small_model_does_not_break_the_conversation():
    assert step(
        "select request_key, previous_key, faults from picked",
        turn(0, write=50_000),
        turn(10, uncached=300, model="claude-haiku-4-5"),
        turn(20, read=50_000, write=100),
    ) == [(2, 0, 0)]


def test_a_conversation_that_returns_to_a_deployment_finds_its_older_turn():
    assert step(
        f"{PARTS} where request_key = 2",
        turn(0, write=5000, deployment="a"),
        turn(20, write=6000, deployment="b"),
        turn(50, read=5000, write=2000, deployment="a"),
    ) == [(0, 5000, "conversation", 30, 50), (5000, 6000, "conversation", 30, None)]


def test_a_fan_out_is_concurrent_only_if_no_response_had_begun():
    def fan_out(lead_seconds):
        named = {"prefix_id": "p", "write": 5000, "ttft_ms": 900}
        starts = [(-lead_seconds, "a"), (0, "b"), (0.1, "b")]
        return step(FAULTS, *(at(start, deployment=place, **named) for start, place in starts))[-1]

    assert fan_out(0.2) == (2, None, None, None, True, None)
    assert fan_out(10) == (2, None, None, "deployment", False, None)


def test_a_cold_conversation_keeps_the_head_that_others_kept_warm():
    assert step(
        f"{PARTS} where request_key = 2",
        turn(0, write=4000, prompt=body("ab", marks=[1, -1])),
        turn(19 * MINUTE, write=3000, session_id="t", prompt=body("x", marks=[1, -1])),
        turn(20 * MINUTE, read=2000, write=3000, prompt=body("abc", marks=[1, -1])),
    ) == [(0, 2000, "head", 60, 60), (2000, 4000, "conversation", 1200, 1200)]


def test_the_cause_whose_fix_restores_the_read_wins():
    """The exact prompt was sent an hour ago, and the same but for its timestamp a minute ago."""
    assert step(
        "select change_detail, gap_ms / 1000 from picked where request_key = 2",
        at(0, write=2000, uncached=1000, prompt=body("a", [1], clock="morning")),
        at(59 * MINUTE, write=2000, uncached=1000, prompt=body("b", [1], clock="noon")),
        at(60 * MINUTE, write=2000, uncached=1000, prompt=body("c", [1], clock="morning")),
    ) == [("timestamp", 60)]


def test_a_read_shows_the_true_size_of_an_estimated_block_to_all_who_send_it():
    def opener(seconds, letter, read):
        return at(seconds, read, 3000 - read, prompt=body(letter, marks=[1, -1]))

    assert step(
        "select request_key, to_tokens from picked",
        opener(0, "a", 0),
        opener(20, "b", 1800),
        opener(HOUR, "c", 0),
    ) == [(1, 1800), (2, 1800)]


def test_gaps_keep_the_last_unchanged_sender_where_a_changed_one_was_picked():
    assert step(
        "select previous_key, to_tokens from every_part where request_key = 2 and is_sent",
        turn(0, write=4000, prompt=body("ab")),
        turn(20, write=3000, session_id="t", prompt=body("x")),
        turn(40, write=5000, prompt=body("ayc")),
    ) == [(0, 3000), (1, 2000)]


def test_reads_that_all_fail_suggest_a_changed_prefix():
    failing = [at(n * 20, write=5000, prefix_id="p") for n in range(3)]
    assert step(SIGNS, *failing) == [(1, "always_rewritten"), (2, "always_rewritten")]


def test_failures_that_begin_in_the_middle_of_an_hour_are_seen():
    healthy = [at(n * 20, read=5000, prefix_id="p") for n in range(20)]
    failing = [at(n * 20, write=5000, prefix_id="p") for n in range(20, 25)]
    assert step(SIGNS, *healthy, *failing) == [(n, "always_rewritten") for n in range(20, 25)]
    assert step(SIGNS, *healthy, *failing[:4]) == []


def test_turns_that_always_add_enough_to_outrun_the_look_back_suggest_nothing():
    """25 blocks of 20 tokens a turn fall back to the head, as an edited history would."""
    turns = [turn(n * 20, read=4000, write=5000 + n * 500) for n in range(10)]
    assert step(SIGNS, *turns) == []


def test_a_turn_that_falls_back_where_larger_ones_hit_suggests_a_change():
    assert step(
        SIGNS,
        turn(0, read=4000, write=9000),
        turn(20, read=13_000, write=900),
        turn(40, read=4000, write=10_400),
    ) == [(2, "fell_back")]


def test_one_cause_in_two_parts_is_one_loss(tmp_path):
    requests = [
        turn(0, write=4000, prompt=body("ab", marks=[1, -1])),
        turn(20, 2000, 1000, session_id="t", prompt=body("x", marks=[1, -1])),
        turn(2 * HOUR, write=5000, prompt=body("abc", marks=[1, -1])),
    ]
    assert warehouse_on(make_store(tmp_path, requests)).rows(
        "select cause, lost_tokens from misses where gap_seconds > 3600"
    ) == [{"cause": "expired", "lost_tokens": 4000}]


def test_links_are_stored_for_every_request_in_the_order_of_the_files():
    assert step(
        "select row_number() over (), request_key, keys_back, gap_ms from links",
        turn(20, read=5000, write=100),
        turn(0, write=5000) | {"started_at": None},
        turn(0, write=5000),
    ) == [(1, 0, -2, 20_000), (2, 1, None, None), (3, 2, None, None)]
