"""Warnings about a selection, and about the views that a query used."""

from collections.abc import Iterator

from ..config import Discount, Price, suggestion
from ..prices.names import is_covered
from ..store import UNTIMED
from .warehouse import Warehouse

NAMED_MODELS = 3


def query_caveats(warehouse: Warehouse) -> Iterator[str]:
    """Say what the views that a query used leave out."""
    if "rates" in warehouse.created:
        yield from _unpriced_models(warehouse)
    if "is_selected" in warehouse.created:
        yield from selection_caveats(warehouse)


def selection_caveats(warehouse: Warehouse) -> Iterator[str]:
    """Say where the options or the config may not do what the user meant."""
    for name in warehouse.selection.workloads:
        if name not in (known := warehouse.settings.workload_names.values()):
            yield f"No workload is called '{name}'. {suggestion(name, known)}"
    if (untimed := warehouse.snapshot.days.get(UNTIMED)) and not warehouse.window.has_untimed:
        yield f"The chosen dates leave out {untimed.rows:,} requests that have no time."
    if "rates" in warehouse.created:
        yield from _unused_terms(warehouse)


def _unpriced_models(warehouse: Warehouse) -> Iterator[str]:
    if unpriced := warehouse.pricing.unpriced():
        named = ", ".join(unpriced[:NAMED_MODELS])
        if more := len(unpriced[NAMED_MODELS:]):
            named += f" and {more} more"
        yield f"No price for {named}: left out of dollars. See [[prices]] in the config."


def _unused_terms(warehouse: Warehouse) -> Iterator[str]:
    """Name each contract price or discount that covers nothing, as a misspelt one would."""
    terms: list[Price | Discount] = [*warehouse.config.prices, *warehouse.config.discounts]
    for term in terms:
        if not any(
            is_covered(rule.provider, rule.model, term) for rule in warehouse.settings.rules
        ):
            name = " ".join(filter(None, (term.provider, term.model)))
            yield f"The config's price or discount for '{name}' matches no stored request."
