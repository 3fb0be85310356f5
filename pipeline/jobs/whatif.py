"""What a workload's traffic would cost on another model."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ..analysis import Warehouse
from ..analysis.literals import create_table, literal
from ..errors import CachetallyError
from ..ingest.columns.models import served
from ..prices.listings import API_SHAPES
from ..prices.rates import rates_table
from ..prices.rules import RULE_TYPES, CacheRule, cache_rule
from ..prices.table import Rate
from ..schema import PriceKey
from ..wording import say

TARGET_TYPES = dict.fromkeys(("provider", "model", "geo"), "varchar") | {
    "token_ratio": "double",
    "ended": "varchar[]",
    "plan_saving_usd": "double",
}
PLAN = """
    select flatten(list(planned.ended)) as ended, sum(bill_usd - planned.usd) as plan_saving_usd
    from plans
"""


def price_move(
    warehouse: Warehouse, model: str, provider: str | None, token_ratio: float, after_plan: bool
) -> list[str]:
    """Create the table `move_costs`, and return what its reader should know.

    The other model's rates replace any that it had, so the warehouse is of no further use.
    """
    keys = warehouse.rows(
        "select provider, geo, tier from link_totals group by all order by sum(tokens) desc"
    )
    if not keys:
        raise CachetallyError("A provider's report has no prompts to price. Ingest the logs.")
    rates = _target_rates(warehouse, keys, model, provider)
    rule = cache_rule(rates[0].provider, rates[0].model)
    plan = warehouse.rows(PLAN)[0] if after_plan else {"ended": [], "plan_saving_usd": None}
    target = [rule.provider, rule.model, rates[0].geo, token_ratio, *plan.values()]

    # Today's bill is read before the rates and rules of the other model go in.
    warehouse.materialize("hourly_usage")
    warehouse.require("moved_totals", "move_costs")
    _replace(warehouse, "rates", rule, map(msgspec.structs.astuple, rates))
    _replace(warehouse, "cache_rules", rule, [[getattr(rule, name) for name in RULE_TYPES]])
    warehouse.connection.execute(f"""
        {create_table("target", TARGET_TYPES, [target])}
        create table moved as select * from moved_totals(link_totals, target);
        create table move_costs as select * from move_costs(moved, target);
    """)
    return list(_caveats(warehouse, rule, rates[0].geo, token_ratio))


def _target_rates(
    warehouse: Warehouse, keys: list[dict[str, Any]], model: str, provider: str | None
) -> list[Rate]:
    """Return the model's rates in every tier in use. A cloud's customer stays there if it can."""
    config, own = warehouse.config, keys[0]
    named = served(config.model_name(model), provider, None)
    maker = served(named.model, None, None).provider
    if named.provider in API_SHAPES and maker not in (None, named.provider):
        raise CachetallyError(f"{named.provider} does not sell {named.model}. Check --provider.")
    is_free = not provider and not named.geo and own["provider"] not in API_SHAPES
    for seller in (own["provider"], named.provider) if is_free else (named.provider,):
        usual_geo = "global" if seller == "bedrock" else None
        geo = named.geo or (own["geo"] if seller == own["provider"] else usual_geo)
        key = PriceKey(seller, named.model, geo, None)
        if standard := rates_table([key], config):
            return [
                msgspec.structs.replace(rate, tier=tier)
                for tier in {each["tier"] for each in keys}
                for rate in rates_table([key._replace(tier=tier)], config) or standard
            ]
    place = f" at {named.provider}" if named.provider else ""
    raise CachetallyError(
        f"No price is known for '{model}'{place}. Check the name and --provider, or add"
        " [[prices]] to the config."
    )


def _replace(
    warehouse: Warehouse, table: str, rule: CacheRule, rows: Iterable[Iterable[Any]]
) -> None:
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    warehouse.connection.execute(f"""
        delete from {table} where {_is_target(rule)};
        insert into {table} values {values};
    """)


def _is_target(rule: CacheRule) -> str:
    return f"provider = {literal(rule.provider)} and model = {literal(rule.model)}"


def _caveats(
    warehouse: Warehouse, rule: CacheRule, geo: str | None, token_ratio: float
) -> Iterator[str]:
    (today,) = warehouse.rows(f"""
        select
            exists (from cache_lifetimes where {_is_target(rule)} and requests > 0) as is_measured,
            exists (from hourly_usage where unpriced_requests > 0) as has_unpriced,
            (select sum(requests) filter (hour is null) / sum(requests) from hourly_usage)
                > biased_share() as has_untimed,
            (select evidence from moved group by all order by sum(tokens) desc limit 1) as evidence
    """)
    applies = {
        "model": True,
        "geo": rule.provider == "bedrock" and geo is not None,
        "quality": True,
        "tokens": token_ratio == 1,
        "no_rules": rule.mechanism == "unknown",
        "unmeasured": rule.mechanism == "automatic" and not today["is_measured"],
        "guessed": today["evidence"] in ("assumed", "none"),
        "unlinked": today["evidence"] == "tokens",
        "untimed": today["has_untimed"],
        "unpriced": today["has_unpriced"],
    }
    for name, is_true in applies.items():
        if is_true:
            yield say(f"whatif.{name}", model=rule.model, provider=rule.provider, geo=geo)
