"""The steps that see only their own days: what each kind of evidence says was sent."""

from tests.cache.given import DAY, MINUTE, at, body, gpt, step, turn

LINKS = "select request_key, previous_key, kind, to_tokens from picked where is_link"


def test_a_call_is_classed_by_what_its_counts_show():
    assert step(
        "select request_key, caching, cached_tokens from calls",
        at(0, write=5000, uncached=20),
        at(1, uncached=5000),
        at(2, read=None, write=None, uncached=5000),
        at(3, uncached=5000, model="gpt-4.1"),
    ) == [(0, "on", 5000), (1, "off", 5000), (2, "unknown", 5000), (3, "automatic", 4992)]


def test_reads_that_grow_with_no_write_show_that_writes_are_not_logged():
    growing = [gpt(0, 9000, 0, "gpt-5.6-sol"), gpt(9, 12_000, 8960, "gpt-5.6-sol")]
    growing.append(gpt(18, 13_000, 11_776, "gpt-5.6-sol"))
    assert step("select distinct caching from calls", *growing) == [("automatic",)]


def test_a_fixed_prefix_that_is_only_ever_read_is_not_taken_for_unlogged_writes():
    hits = [at(seconds, read=5000, uncached=900) for seconds in (0, 9, 18)]
    assert step("select distinct caching, cached_tokens from calls", *hits) == [("on", 5000)]


def test_only_a_prompt_turn_that_read_all_it_repeats_is_plain():
    assert step(
        "select request_key, turn_key, is_plain from calls",
        turn(0, write=5000),
        turn(20, read=5000, write=100),
        turn(40, write=5200),
        turn(40 + 6 * MINUTE, read=5200, write=100),
        turn(60 + 6 * MINUTE, read=5300, write=100, deployment="other"),
    ) == [(0, None, False), (1, 0, True), (2, 1, False), (3, 2, False), (4, 3, False)]


def test_a_subagent_has_its_own_turns():
    assert step(
        "select request_key, turn_key from calls",
        turn(0, write=5000),
        turn(10, write=3000, agent_id="helper"),
        turn(20, read=5000, write=100),
    ) == [(0, None), (1, None), (2, 0)]


def test_the_size_that_first_turns_read_is_the_head():
    openers = [turn(n, read=4000, write=100 * n, session_id=str(n)) for n in range(1, 4)]
    assert step("select tokens from heads", *openers) == [(4000,)]


def test_first_turns_that_read_many_sizes_show_no_head():
    openers = [turn(n, read=4000 * n, write=100, session_id=str(n)) for n in range(1, 4)]
    assert step("select tokens from heads", *openers) == []


def test_a_name_links_at_its_stated_size():
    named = {"prefix_id": "manual", "prefix_tokens": 4000}
    assert step(LINKS, at(0, write=4100, **named), at(30, write=4300, **named)) == [
        (1, 0, "key", 4000)
    ]


def test_a_name_whose_writes_vary_is_a_guess_until_its_size_is_read():
    named = {"prefix_id": "manual", "prefix_tokens": 4000}
    late = [at(0, write=4100, **named), at(20 * MINUTE, write=4300, **named)]
    query = "select is_guess from picked where request_key = 1"
    assert step(query, *late) == [(True,)]
    assert step(query, *late, at(21 * MINUTE, read=4000, write=200, **named)) == [(False,)]


def test_equal_sizes_under_different_names_or_workloads_are_not_linked():
    named = [at(0.1 * n, write=5000, prefix_id=f"doc-{n}") for n in range(3)]
    apart = [at(0.1 * n, write=6000, workload=f"app-{n}") for n in range(3)]
    assert step(LINKS, *named, *apart) == []


def test_counts_alone_link_a_read_to_the_write_of_its_size():
    assert step(LINKS, at(0, write=5000), at(9, write=7000), at(20, read=5000, write=300)) == [
        (2, 0, "size", 5000)
    ]


def test_two_equal_sizes_in_a_crowd_of_near_ones_are_chance():
    crowd = [at(n * 10, write=5000 + n) for n in range(40)]
    assert step(LINKS, *crowd, at(500, write=5000)) == []


def test_counts_alone_find_a_conversation_again_after_a_miss():
    assert step(
        LINKS,
        at(0, write=20_000),
        at(20, read=20_000, write=500),
        at(20 * MINUTE, write=21_000),
    ) == [(1, 0, "size", 20_000), (2, 1, "resumed", 20_500)]


def test_with_no_caching_and_no_name_a_shared_prompt_is_only_assumed():
    assert step(
        "select kind, to_tokens, is_guess from picked", at(0, uncached=6000), at(9, uncached=5000)
    ) == [("assumed", 5000, True)]


def test_a_body_links_as_far_as_its_blocks_match():
    assert step(
        LINKS,
        at(0, write=4000, prompt=body("ab")),
        at(9, write=3000, prompt=body("x", system="other")),
        at(20, read=4000, write=1000, prompt=body("abc")),
    ) == [(2, 0, "block", 4000)]


def test_hashes_of_two_versions_are_never_compared():
    old, new = body("ab", system="as hashed before"), body("abc", version=2)
    assert step(
        "select kind, change_detail, to_tokens - read_tokens from picked",
        turn(0, write=4000, prompt=old),
        turn(20, read=4000, write=1000, prompt=new),
    ) == [("turn", None, 0)]


def test_a_day_leaves_the_last_turn_of_each_conversation():
    assert step(
        "select request_key, tokens from last_uses where kind = 'turn'",
        turn(0, write=5000),
        turn(20, read=5000, write=100),
        turn(DAY, write=5200),
    ) == [(1, 5100), (2, 5200)]


def test_a_call_whose_body_is_logged_keeps_a_named_prefix_warm_for_one_whose_body_is_not():
    assert step(
        "select previous_key, gap_ms / 1000 from picked where request_key = 2",
        at(0, write=4000, prefix_id="p"),
        at(4 * MINUTE, read=4000, prefix_id="p", prompt=body("ab")),
        at(8 * MINUTE, read=4000, prefix_id="p"),
    ) == [(1, 4 * MINUTE)]


def test_sessions_whose_names_differ_in_every_eighth_byte_are_not_one_conversation():
    letters = "abcdefghijklmnopqrst"
    names = [f"session{one}-thread{other}" for one in letters for other in letters]
    turns = [turn(n, write=5000 + n, session_id=name) for n, name in enumerate(names)]
    assert step("select count(turn_key) from calls", *turns) == [(0,)]
