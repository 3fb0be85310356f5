"""The spellings under which one model appears in logs and price lists."""

import re

from ..config import Discount, Price

PREFIXES = re.compile(r"^(.*/)?([a-z-]+\.(?=[a-z]))*")
SNAPSHOT = re.compile(
    r"(\[1m\]|[-@]20\d\d-?\d\d-?\d\d|-latest|-preview(-\d\d-\d{2,4})?|-00\d"
    r"|-v?\d:\d+(:\d+k)?|:0|-v1|-v\d(?=@))+$"
)
VERSION_FIRST = re.compile(r"^claude-(\d(?:-\d)?)-(haiku|sonnet|opus)")


def bare_name(model: str) -> str:
    """Return a name without its gateway, geography and vendor, and with dashes for dots."""
    return PREFIXES.sub("", model.lower()).replace(".", "-")


def undated_name(model: str) -> str:
    """Return the name that all spellings and snapshots of a model share, and no other model."""
    name = VERSION_FIRST.sub(r"claude-\2-\1", SNAPSHOT.sub("", bare_name(model)))
    return name.removesuffix("-0")


def is_covered(provider: str | None, model: str | None, term: Price | Discount) -> bool:
    """Say whether a contract price or a discount is meant for this provider and model."""
    return (term.provider is None or term.provider.lower() == provider) and (
        term.model is None or is_named(model, term.model)
    )


def is_named(model: str | None, name: str) -> bool:
    """Say whether a name that a user typed means this model: its snapshot, or all snapshots."""
    if model is None:
        return False
    if "arn:" in model:
        return model.lower() == name.lower()
    return bare_name(name) in (bare_name(model), SNAPSHOT.sub("", bare_name(model)))
