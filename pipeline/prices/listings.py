"""Finds a model's entry in genai-prices, and never a sibling's.

genai-prices matches many names by prefix, so its own look-up would price an unknown
claude-opus-4-10 as claude-opus-4-1. Here a name must equal a listed one, spelling and date apart.
"""

from collections.abc import Callable, Iterator
from functools import cache

from genai_prices import types
from genai_prices.data import providers
from genai_prices.data_snapshot import find_provider_by_id

from .names import bare_name, undated_name

# A log that shows only the shape of its API gets one of these, whoever served the call.
API_SHAPES = (None, "anthropic", "openai")
# These pass on the maker's price.
RESELLERS = ("openrouter",)


def find_listing(provider: str | None, model: str, geo: str | None) -> types.ModelInfo | None:
    """Return the entry that prices a model at a provider, if there is one."""
    sellers = [provider] if provider else []
    if seller := find_provider_by_id(providers, provider or ""):
        sellers += seller.fallback_model_providers or []
    if provider in (*API_SHAPES, *RESELLERS):
        sellers += [
            maker.id
            for maker in providers
            if maker.model_match and maker.model_match.is_match(model)
        ]
    for seller_id in sellers:
        if listing := _find_at(seller_id, model, is_global=geo == "global"):
            return listing
    return None


def _find_at(seller_id: str, model: str, is_global: bool) -> types.ModelInfo | None:
    by_bare_name, by_undated_name = _index(seller_id)
    listings = (
        by_bare_name.get(bare_name(model), [])
        or by_bare_name.get(undated_name(model), [])
        or by_undated_name.get(undated_name(model), [])
    )
    # Bedrock lists a model at its global and its regional price. OpenRouter keeps old entries
    # that have no vendor in their id.
    preferences: list[Callable[[str], bool]] = [
        lambda listed: listed.startswith("global.") == is_global,
        lambda listed: "/" in listed,
        lambda listed: bare_name(listed) == bare_name(model),
    ]
    for preferred in preferences:
        listings = [listing for listing in listings if preferred(listing.id)] or listings
    if listings and all(listing.prices == listings[0].prices for listing in listings):
        return listings[0]
    return None


@cache
def _index(
    seller_id: str,
) -> tuple[dict[str, list[types.ModelInfo]], dict[str, list[types.ModelInfo]]]:
    by_bare_name: dict[str, list[types.ModelInfo]] = {}
    by_undated_name: dict[str, list[types.ModelInfo]] = {}
    seller = find_provider_by_id(providers, seller_id)
    for listing in seller.models if seller else []:
        for name in (listing.id, *_listed_names(listing.match)):
            by_bare_name.setdefault(bare_name(name), []).append(listing)
            by_undated_name.setdefault(undated_name(name), []).append(listing)
    return by_bare_name, by_undated_name


def _listed_names(clause: types.MatchLogic) -> Iterator[str]:
    match clause:
        case types.ClauseOr(clauses):
            for part in clauses:
                yield from _listed_names(part)
        case (
            types.ClauseEquals(name)
            | types.ClauseStartsWith(name)
            | types.ClauseEndsWith(name)
            | types.ClauseContains(name)
        ):
            yield name
