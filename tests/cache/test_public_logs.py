"""The cache model on public logs. Expected figures are those published with the logs."""

import pytest

from tests.cache import public_logs


@pytest.fixture(scope="module")
def transcripts(real_logs, tmp_path_factory):
    return public_logs.ingested(real_logs / "claude-code", tmp_path_factory.mktemp("store"))


def test_turn_to_turn_gaps(transcripts):
    [(count, median, within_5m, within_1h)] = transcripts.sql("""
        select count(gap), median(gap), avg((gap <= 300)::int), avg((gap <= 3600)::int)
        from (select turn_gap_seconds as gap from reuse)
    """).fetchall()
    assert (count, round(median, 1)) == (7449, 7.6)
    assert (round(within_5m, 3), round(within_1h, 3)) == (0.955, 0.992)


def test_the_model_fits_and_explains_the_transcripts(transcripts):
    fit = public_logs.model_fit(transcripts)
    assert abs(fit["read_error"]) < 0.01
    assert abs(fit["cost_error"]) < 0.05
    assert fit["explained_share"] > 0.75
    assert fit["expired"] == pytest.approx(80, abs=5)
    assert fit["diagnosed"] == 19


def test_the_current_policy_is_the_bill(transcripts):
    [(policy, bill)] = transcripts.sql("""
        select sum(input_usd), (select sum(input_usd) from costs)
        from policies where policy = 'current'
    """).fetchall()
    assert policy == pytest.approx(bill)


def test_counts_alone_link_most_turns_and_are_not_shown_as_measured(transcripts, tmp_path):
    links = public_logs.links_without_ids(transcripts, tmp_path)
    assert links["turns_linked"] > 0.9
    assert links["links_right"] > 0.98
    assert links["shown_as_measured"] == 0


def test_mooncake_trace(real_logs, tmp_path):
    assert public_logs.mooncake_reuse(real_logs, tmp_path) == pytest.approx(
        {"mooncake_reusable": 0.374, "mooncake_within_5m": 0.293}, abs=0.0005
    )
