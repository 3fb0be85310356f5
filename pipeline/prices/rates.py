"""Resolves rates: list prices, then our overrides, then the config's contracts and discounts."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, product
from typing import Any, TypeVar

from genai_prices import types

from ..config import Config, Discount, Price, Term
from ..errors import CachetallyError
from ..schema import PriceKey
from .listings import find_listing
from .names import is_covered, undated_name
from .rules import CacheRule, cache_rule, matches
from .table import Rate, overrides

Prices = dict[str, float]  # By kind, in dollars per million tokens or searches.
Terms = TypeVar("Terms", Price, Discount)

WRITE_KINDS = {300: "write_5m", 1800: "write_30m", 3600: "write_1h", 43200: "write_12h"}
CONTRACT_KINDS = ("input", "output", "read", *WRITE_KINDS.values())
LISTED_KINDS = {
    "input_mtok": "input",
    "output_mtok": "output",
    "cache_read_mtok": "read",
    "cache_write_1h_mtok": "write_1h",
    "input_audio_mtok": "audio_input",
    "output_audio_mtok": "audio_output",
    "cache_audio_read_mtok": "audio_read",
    "input_image_mtok": "image_input",
    "output_image_mtok": "image_output",
    "cache_image_read_mtok": "image_read",
}
# The keys under which genai-prices' variants name what logs call a tier.
TIER_CONTEXTS = ("processing", "service_tier", "speed")
FIRST_DATE, LAST_DATE = datetime.date(1970, 1, 1), datetime.date(9999, 1, 1)
MINUTES_PER_DAY = 1440
MOST_TOKENS = 2**62


def rates_table(keys: Iterable[PriceKey], config: Config) -> list[Rate]:
    """Return the rates of every key that has any. Ranges of one key never overlap."""
    return [rate for key in keys if key.model for rate in Tariff.of(key, config).rates()]


@dataclass
class Tariff:
    """Everything that bears on the price of one key."""

    key: PriceKey
    rule: CacheRule
    listing: types.ModelInfo | None
    tier_factor: float | None
    adjustments: list[dict[str, Any]]
    contracts: list[Price]
    discounts: list[Discount]

    @classmethod
    def of(cls, key: PriceKey, config: Config) -> "Tariff":
        model = key.model or ""
        # The config can map an opaque profile to a name that carries its geography.
        geo = "global" if model.startswith("global.") else key.geo
        names = key._replace(model=undated_name(model), geo=geo)._asdict()
        tiers = (entry for entry in overrides()["tiers"] if matches(entry, **names))
        contracts = [
            price
            for price in config.prices
            if price.tier in (None, key.tier or "standard") and price.geo in (None, geo)
        ]
        return cls(
            key=key,
            rule=cache_rule(key.provider, model),
            listing=_added_listing(names, "corrections")
            or find_listing(key.provider, model, geo)
            or _added_listing(names, "models"),
            tier_factor=next((entry["factor"] for entry in tiers), None),
            adjustments=[entry for entry in overrides()["adjustments"] if matches(entry, **names)],
            contracts=_narrowest_last(contracts, key),
            discounts=_narrowest_last(config.discounts, key),
        )

    def rates(self) -> Iterator[Rate]:
        all_dates, all_minutes, all_lengths = self._edges()
        ranges = product(pairwise(all_dates), pairwise(all_minutes), pairwise(all_lengths))
        for dates, minutes, lengths in ranges:
            moment = _midnight(dates[0]) + datetime.timedelta(minutes=minutes[0])
            if prices := self._prices(moment, lengths[0]):
                prices["write"] = prices[self._default_write]
                rates: dict[str, Any] = {f"{kind}_rate": usd / 1e6 for kind, usd in prices.items()}
                listed = self._list_prices(moment, lengths[0]) or {}
                multiples = [listed[kind] / prices[kind] for kind in listed if prices.get(kind)]
                rates["list_multiple"] = max(multiples, key=lambda x: abs(x - 1), default=1.0)
                yield Rate(*self.key, *dates, *minutes, *lengths, **rates)

    @property
    def _default_write(self) -> str:
        return WRITE_KINDS.get(self.rule.default_ttl_seconds, "write")

    def _edges(self) -> tuple[list[datetime.date], list[int], list[int]]:
        """Return the dates, minutes of the day and prompt lengths at which a price may change."""
        dates, minutes, lengths = {FIRST_DATE, LAST_DATE}, {0, MINUTES_PER_DAY}, {0, MOST_TOKENS}
        dates.update(entry["before"] for entry in self.adjustments if "before" in entry)
        for term in (*self.contracts, *self.discounts):
            dates.update(_validity(term))
        periods: list[types.ConditionalPrice | types.PriceVariant]
        periods = [*_periods(self.listing), *self._variants()]
        for period in periods:
            match period.constraint:
                case types.StartDateConstraint(start):
                    dates.add(start)
                case types.TimeOfDateConstraint(opens, closes):
                    minutes.update(time.hour * 60 + time.minute for time in (opens, closes))
            for price in vars(period.prices).values():
                if isinstance(price, types.TieredPrices):
                    lengths.update(band.start + 1 for band in price.tiers)
        return sorted(dates), sorted(minutes), sorted(lengths)

    def _prices(self, moment: datetime.datetime, tokens: int) -> Prices | None:
        if contract := _in_force(self.contracts, moment.date()):
            return self._contract_prices(contract, moment, tokens)
        prices = self._list_prices(moment, tokens)
        discount = _in_force(self.discounts, moment.date())
        share = 1 - discount.percent / 100 if discount else 1
        return prices and {kind: price * share for kind, price in prices.items()}

    def _list_prices(self, moment: datetime.datetime, tokens: int) -> Prices | None:
        prices = self._tier_prices(moment, tokens)
        for entry in self.adjustments:
            if prices and moment.date() < entry.get("before", LAST_DATE):
                prices = _scaled(prices, entry["factor"], entry.get("rate"))
        return prices

    def _contract_prices(
        self, contract: Price, moment: datetime.datetime, tokens: int
    ) -> Prices | None:
        """Return a contract's prices, which move with tier and length as the list's do."""
        agreed = {kind: getattr(contract, kind) for kind in CONTRACT_KINDS}
        agreed = {kind: price for kind, price in agreed.items() if price is not None}
        standard = self._standard_prices(moment, 0)
        if not standard or not standard["input"]:
            if missing := [kind for kind in ("input", "output", "read") if kind not in agreed]:
                raise CachetallyError(
                    f"{contract.model} has no list price to fill in from: "
                    f"add {' and '.join(missing)} to its [[prices]] entry"
                )
            factor = 1 if contract.tier else self.tier_factor
            return None if factor is None else _scaled(self._completed(agreed), factor)
        base = self._tier_prices(moment, 0) if contract.tier else standard
        listed = self._tier_prices(moment, tokens)
        if contract.tier and not (base and listed):
            base, listed = standard, self._standard_prices(moment, tokens)
        if not (base and listed):
            return None
        input_share = agreed.get("input", base["input"]) / base["input"]
        prices = dict(agreed)
        for kind, price in listed.items():
            if kind in agreed:
                prices[kind] *= price / base[kind] if base.get(kind) else 1
            else:
                is_cache_price = kind.startswith(("read", "write"))
                prices[kind] = price * input_share if is_cache_price else price
        return prices

    def _standard_prices(self, moment: datetime.datetime, tokens: int) -> Prices | None:
        if self.listing is None:
            return None
        prices = self._read(self.listing.get_prices(moment), tokens)
        return self._completed(prices) if "input" in prices else None

    def _tier_prices(self, moment: datetime.datetime, tokens: int) -> Prices | None:
        standard = self._standard_prices(moment, tokens)
        if standard is None:
            return None
        variants = self._variants()
        for variant in variants:
            if variant.constraint is None or variant.constraint.active(moment):
                stated = self._read(variant.prices, tokens)
                scaled = _scaled(standard, _input_ratio(stated, standard))
                if standard["read"] < standard["input"]:
                    # A tier that states no read price keeps the standard one.
                    scaled["read"] = standard["read"]
                return scaled | stated
        # A variant often starts on the day it was recorded, long after the tier was first sold.
        for variant in reversed(variants):
            if isinstance(variant.constraint, types.StartDateConstraint):
                then = self._standard_prices(_midnight(variant.constraint.start_date), tokens)
                stated = self._read(variant.prices, tokens)
                return _scaled(standard, _input_ratio(stated, then or standard))
        return None if self.tier_factor is None else _scaled(standard, self.tier_factor)

    def _variants(self) -> list[types.PriceVariant]:
        wanted = [{context: self.key.tier} for context in TIER_CONTEXTS]
        variants = self.listing.price_variants if self.listing else None
        return [variant for variant in variants or [] if variant.when in wanted]

    def _read(self, listed: types.ModelPrice, tokens: int) -> Prices:
        """Return the prices that an entry states for a prompt of this length."""
        kinds = LISTED_KINDS | {"cache_write_mtok": self._default_write}
        prices = {}
        for name, price in vars(listed).items():
            if isinstance(price, types.TieredPrices):
                reached = [band.price for band in price.tiers if tokens > band.start]
                price = reached[-1] if reached else price.base
            if price is not None and name in kinds:
                prices[kinds[name]] = float(price)
            elif price is not None and name == "web_searches_kcount":
                prices["search"] = float(price) * 1000
        return prices

    def _completed(self, prices: Prices) -> Prices:
        """Fill in the kinds that are not stated. With no price of its own, input is input."""
        multiples = {self.rule.default_ttl_seconds: 1.0} | self.rule.write_multiples
        kinds = WRITE_KINDS | {self.rule.default_ttl_seconds: self._default_write}
        writes = {kinds[ttl]: prices["input"] * multiples[ttl] for ttl in multiples.keys() & kinds}
        return {"output": 0.0, "read": prices["input"]} | writes | prices


def _added_listing(names: dict[str, Any], section: str) -> types.ModelInfo | None:
    for entry in overrides()[section]:
        if matches(entry, **names):
            stated = {
                name: _stated_price(entry[kind], entry.get("long_above"))
                for name, kind in (LISTED_KINDS | {"web_searches_kcount": "searches"}).items()
                if kind in entry
            }
            name = entry["model"]
            return types.ModelInfo(
                name, types.ClauseEquals(name), prices=types.ModelPrice(**stated)
            )
    return None


def _stated_price(price: float | list[float], long_above: int | None) -> Any:
    if not isinstance(price, list):
        return Decimal(str(price))
    short, long = (Decimal(str(each)) for each in price)
    return types.TieredPrices(short, [types.Tier(long_above or 0, long)])


def _periods(listing: types.ModelInfo | None) -> list[types.ConditionalPrice]:
    if listing is None:
        return []
    if isinstance(listing.prices, list):
        return listing.prices
    return [types.ConditionalPrice(prices=listing.prices)]


def _narrowest_last(terms: list[Terms], key: PriceKey) -> list[Terms]:
    """Return the contracts or discounts that cover a key, the one that wins at the end."""
    covering = [term for term in terms if is_covered(key.provider, key.model, term)]
    scopes = ("tier", "geo", "model", "provider", "since", "until")
    return sorted(covering, key=lambda term: [bool(getattr(term, name, None)) for name in scopes])


def _in_force(terms: list[Terms], day: datetime.date) -> Terms | None:
    current = [term for term in terms if (term.since or day) <= day <= (term.until or day)]
    return current[-1] if current else None


def _validity(term: Term) -> tuple[datetime.date, datetime.date]:
    last_day = min(term.until or LAST_DATE, LAST_DATE - datetime.timedelta(days=1))
    return term.since or FIRST_DATE, last_day + datetime.timedelta(days=1)


def _midnight(day: datetime.date) -> datetime.datetime:
    return datetime.datetime.combine(day, datetime.time(), datetime.UTC)


def _input_ratio(stated: Prices, standard: Prices) -> float:
    return stated.get("input", standard["input"]) / standard["input"] if standard["input"] else 1


def _scaled(prices: Prices, factor: float, only: str | None = None) -> Prices:
    """Multiply one kind of price, or all that are per token."""
    kinds = [only] if only else [kind for kind in prices if kind != "search"]
    return prices | {kind: prices[kind] * factor for kind in kinds}
