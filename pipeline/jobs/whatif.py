"""What a workload's traffic would cost on another model."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..analysis import Warehouse
from ..errors import CachetallyError
from ..ingest.models import served
from ..prices.listings import API_SHAPES
from ..prices.rates import rates_table
from ..prices.rules import RULE_TYPES, CacheRule, cache_rule
from ..prices.table import Rate
from ..schema import PriceKey
from ..wording import say


def price_move(
    warehouse: Warehouse, model: str, provider: str | None, token_ratio: float, after_plan: bool
) -> list[str]:
    """Create the table `move_costs`, and return what its reader should know.

    The plan's views then show the moved traffic, so the warehouse is of no further use.
    """
    warehouse.materialize("cache_lifetimes", "link_totals")
    keys = warehouse.rows(
        "select provider, geo, tier from link_totals group by all order by sum(tokens) desc"
    )
    rates = _target_rates(warehouse, keys, model, provider)
    rule = cache_rule(rates[0].provider, rates[0].model)
    warehouse.require("moved_totals", "today_totals", "move_costs", "rates")

    execute = warehouse.connection.execute
    execute(
        "create table target as select *, ? as provider, ? as model, ?::varchar as geo,"
        " ?::double as token_ratio from today_totals(?)",
        [rule.provider, rule.model, rates[0].geo, token_ratio, after_plan],
    )
    _replace(warehouse, "rates", rule, list(map(msgspec.structs.astuple, rates)))
    _replace(warehouse, "cache_rules", rule, [tuple(getattr(rule, name) for name in RULE_TYPES)])
    execute("""
        create table moved as select * from moved_totals(link_totals, target);
        create or replace view link_totals as select * from moved;
        create table move_costs as select * from move_costs(moved, target);
    """)
    return list(_caveats(warehouse, rule, token_ratio))


def _target_rates(
    warehouse: Warehouse, keys: list[dict[str, Any]], model: str, provider: str | None
) -> list[Rate]:
    """Return the model's rates in every tier in use. A cloud's customer stays there if it can."""
    config, own = warehouse.config, keys[0]
    named = served(config.model_name(model), provider, None)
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
    warehouse: Warehouse, table: str, rule: CacheRule, rows: list[tuple[Any, ...]]
) -> None:
    warehouse.connection.execute(
        f"delete from {table} where provider is not distinct from ? and model = ?",
        [rule.provider, rule.model],
    )
    blanks = ", ".join("?" * len(rows[0]))
    warehouse.connection.executemany(f"insert into {table} values ({blanks})", rows)


def _caveats(warehouse: Warehouse, rule: CacheRule, token_ratio: float) -> Iterator[str]:
    (today,) = warehouse.rows(
        """
        select *, exists (
            from cache_lifetimes where provider = ? and model = ? and requests > 0
        ) as is_measured
        from target
        """,
        [rule.provider, rule.model],
    )
    applies = {
        "model": True,
        "quality": True,
        "tokens": token_ratio == 1,
        "no_rules": rule.mechanism == "unknown",
        "unmeasured": rule.mechanism == "automatic" and not today["is_measured"],
        "guessed": today["evidence"] in ("assumed", "none"),
        "unlinked": today["evidence"] == "tokens",
        "unpriced": today["has_unpriced"],
    }
    for name, is_true in applies.items():
        if is_true:
            yield say(f"whatif.{name}", model=rule.model, provider=rule.provider)
