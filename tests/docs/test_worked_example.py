"""The figures of the manual's worked example are the product's."""

from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_each_step_gives_the_dollars_that_the_page_states(cli, query):
    cli("ingest", DOCS / "examples/four-requests.jsonl")
    [found] = query("""
        select
            (select sum(input_usd) from costs) as bill,
            (select sum(no_cache_input_usd) from costs) as no_cache,
            (select sum(lost_usd) from misses where cause = 'expired') as lost,
            (select input_usd from policies where policy = '1h') as one_hour,
            (select saving_usd from findings where kind = 'change_ttl' and confidence = 'weak')
    """)
    stated = ["$0.785", "$0.812", "$0.467", "$0.473", "$0.312"]
    assert [f"${usd:.3f}" for usd in found.values()] == stated
    assert [usd for usd in stated if usd not in (DOCS / "concepts.md").read_text()] == []
