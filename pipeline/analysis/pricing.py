"""The rates of what a store holds, kept on disk because working them out is slow."""

import datetime
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec

from ..prices.table import Rate, rate_inputs
from ..schema import PriceKey
from .literals import create_table
from .scope import Scope

SQL_TYPES = {str | None: "varchar", datetime.date: "date", int: "bigint"}


class Pricing:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.config = scope.config

    def rates(self) -> str:
        """Return the SQL that creates the table `rates`."""
        fields = msgspec.structs.fields(Rate)
        types = {field.name: SQL_TYPES.get(field.type, "double") for field in fields}
        return create_table("rates", types, map(msgspec.structs.astuple, self.listed))

    def unpriced(self) -> list[str]:
        """Name the models in the window's days that have no price, or none in a tier they used."""
        priced = {(rate.provider, rate.model, rate.geo, rate.tier) for rate in self.listed}
        used = (key for day in self.scope.days.values() for key in day.price_keys)
        keys = (key for key in self._named(used) if key not in priced)
        names = (
            f"{key.model or 'calls with no model'}"
            + ("" if key.tier in (None, "standard") else f" ({key.tier})")
            for key in keys
        )
        return sorted(set(names))

    def _named(self, stored: Iterable[PriceKey]) -> list[PriceKey]:
        keys = {
            PriceKey(provider, self.config.model_name(model), geo, tier)
            for provider, model, geo, tier in stored
        }
        return sorted(keys, key=str)

    @cached_property
    def listed(self) -> list[Rate]:
        keys = self._named(self.scope.price_keys)

        def write(path: Path) -> None:
            from ..prices.rates import rates_table

            path.write_bytes(msgspec.json.encode(rates_table(keys, self.config)))

        path = self.scope.cached("rates-{}.json", rate_inputs(keys, self.config), write)
        return msgspec.json.decode(path.read_bytes(), type=list[Rate])
