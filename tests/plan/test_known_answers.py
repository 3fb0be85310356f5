"""Findings on logs whose right answers were worked out elsewhere."""

import pytest


@pytest.fixture
def findings(cli, query, tmp_path):
    def of(*logs, config=""):
        (tmp_path / "cachetally.toml").write_text(f"[analysis]\nmin_saving_usd = 0\n{config}")
        cli("ingest", *logs)
        return query("from findings")

    return of


@pytest.fixture
def case(findings, case_logs):
    def of(name):
        config = case_logs / "causes" / f"{name}.toml"
        log = case_logs / "causes" / f"{name}.jsonl.xz"
        return findings(log, config=config.read_text() if config.exists() else "")

    return of


@pytest.mark.parametrize(
    ("name", "kind", "words", "saving_usd"),
    [
        ("output-schema", "stabilise_prefix", "output schema", 2.49),
        ("router-forgets", "route_by_prefix", "session_affinity", 2.23),
        ("gateway-unmarked", "turn_on", "index: -1", None),
        ("markers-dropped", "fix_gateway", "already ask for caching", None),
        ("no-breakpoints", "move_marker", "new message", None),
        ("nonce", "move_volatile_value", "CLAUDE_CODE_ATTRIBUTION_HEADER=0", None),
    ],
)
def test_a_case_gets_its_one_finding(case, name, kind, words, saving_usd):
    [finding] = case(name)

    assert finding["kind"] == kind
    assert words in finding["action"]
    assert saving_usd is None or finding["saving_usd"] == pytest.approx(saving_usd, rel=0.05)


def test_every_setting_exists_for_its_model(case):
    rows = case("advice-by-model")
    actions = {(row["workload"], row["kind"]): row["action"] for row in rows}
    savings = {row["workload"]: row["saving_usd"] for row in rows if row["kind"] == "turn_on"}

    assert "inside that text block" in actions["nova-off", "turn_on"]
    assert "ttl" not in actions["nova-off", "turn_on"] + actions["sonnet4-off", "turn_on"]
    assert '"mode": "explicit"' in actions["bgpt-waste", "turn_off"]
    assert "cachedContentTokenCount" in actions["gem-nofields", "log_cache_fields"]
    assert savings.keys() == {"nova-off", "sonnet4-off"}
    # 399 reads of the 20,000 tokens that Nova keeps, at $0.20 a million in place of $0.80.
    assert savings["nova-off"] == pytest.approx(399 * 20_000 * 0.6 / 1e6, rel=0.01)


def test_gemini_behind_openrouter_is_told_to_pin_its_upstream(findings, real_logs):
    [finding] = findings(real_logs / "gemini-openrouter" / "sessions.jsonl.xz")

    assert (finding["kind"], finding["confidence"]) == ("route_by_prefix", "firm")
    assert '"order"' in finding["action"]
    assert finding["saving_usd"] == pytest.approx(8.6, rel=0.1)


def test_each_workload_behind_litellm_gets_the_fix_for_its_fault(findings, producer_logs):
    rows = findings(producer_logs / "litellm" / "callback.json.xz")
    first = {row["workload"]: row["kind"] for row in rows if row["step"] == 1}

    assert first["chat-timestamp"] == "move_volatile_value"
    assert first["chat-slow"] == "change_ttl"
    assert first["chat-toolorder"] == "sort_tools"
    assert first["chat-unmarked"] == "turn_on"
    assert not [name for name in first if name.endswith(("-agent", "-ok", "-azure"))]
