import json

import pytest

from tests.prompts.bodies import RULES, claude, text, user


def exchange(name, time, system=None, read=0, written=1500):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": 5,
    }
    response = {"id": name, "type": "message", "model": "claude-sonnet-5", "usage": usage}
    record = {"timestamp": time, "workload": "tides", "response": response}
    body = claude(user(text(f"Asked by {name}")), system=system)
    return record | ({"request": body} if system else {"session_id": "one"})


STAMPED = [
    exchange("msg_a", "2026-12-01T23:59:30Z", f"It is 23:59. {RULES}"),
    exchange("msg_b", "2026-12-02T00:00:10Z", f"It is 00:00. {RULES}"),
]


def test_a_miss_shows_its_bytes_while_its_log_has_them_and_its_hashes_after(cli, write_log):
    log = write_log(STAMPED)
    cli("ingest", log)
    output = cli("explain", "msg_b").stdout
    assert "prefix_changed (timestamp): 1,500 tokens lost" in output
    assert (
        "It should have matched msg_a (evidence: body). Gap: 40 seconds. TTL: 5 minutes." in output
    )
    assert "First difference: timestamp at system[0], byte 6" in output
    assert "earlier: It is 23:59. The" in output
    assert "this:    It is 00:00. The" in output
    [miss] = json.loads(cli("explain", "msg_b", "--json").stdout)["misses"]
    assert miss["lost_usd"] == pytest.approx(1500 * (2.50 - 0.20) / 1e6)

    for names in (("msg_a", "msg_b"), ("msg_c", "msg_d"), ()):  # rewritten, rotated, deleted
        write_log([exchange(name, "2026-12-03T10:00:00Z", f"Other {name}") for name in names])
        if not names:
            log.unlink()
        output = cli("explain", "msg_b").stdout
        assert "prefix_changed (timestamp)" in output
        assert "First difference: in the system, after 0 equal blocks" in output
        assert "log.jsonl:1 no longer holds the request" in output
        assert "Other" not in output


def test_each_outcome_is_told_apart(cli, write_log):
    records = [
        exchange("msg_first", "2026-12-01T10:00:00Z", RULES),
        exchange("msg_hit", "2026-12-01T10:03:00Z", RULES, read=1500, written=0),
        exchange("msg_late", "2026-12-01T10:11:00Z", RULES),
        exchange("msg_turn", "2026-12-01T12:00:00Z", written=3000),
        exchange("msg_counts", "2026-12-01T12:20:00Z", written=3100),
        exchange("msg_untimed", None, written=77),
    ]
    cli("ingest", write_log(records))
    for name, phrases in {
        "msg_first": ["No earlier request"],
        "msg_hit": ["no miss. It read 1,500 tokens", "It repeats msg_first", "byte 13"],
        "msg_late": ["expired: 1,500 tokens", "matched msg_hit", "Gap: 8 min"],
        "msg_counts": ["expired: 3,000 tokens", "log request bodies"],
        "msg_untimed": ["has no time"],
    }.items():
        output = cli("explain", name).stdout
        assert [phrase for phrase in phrases if phrase not in output] == [], output
    assert "no request 'msg_none'" in cli("explain", "msg_none", status=1).stderr
