"""A usage object's counts, by their roles, from wherever a format keeps it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from ..formats.flat import Format
from ..formats.usage_names import AMOUNTS, INPUTS, RESTATING, ROLES, TEXTS
from ..labels import safe_label
from ..paths import fold
from .layout import parents
from .values import Values, first_known

ROLE_OF = {fold(name): role for role, names in (ROLES | AMOUNTS | TEXTS).items() for name in names}
BRANCHES = {parent for name in ROLE_OF for parent in parents(name)}
UNKNOWN = "unknown_tokens"


def role_of(name: str, place: str, format: Format) -> str | None:
    """Say what a folded name means inside a usage. The place of one at the top level is empty."""
    if format.parts:
        return next((role for role, fit in format.parts.items() if re.search(fit, name)), UNKNOWN)
    if not place and not ("token" in name or name.startswith("cache")):
        return None
    if name in ROLE_OF:
        return ROLE_OF[name]
    is_count = re.search(
        "token|cach" if place else r"^(tokens|\w*tokens$|\w*token\w*cach|\w*cach\w*token)", name
    )
    return UNKNOWN if is_count and not re.search(RESTATING, name) else None


def names_under(place: str, path: str) -> str | None:
    if not place:
        return path
    return path[len(place) + 1 :] if path.startswith(f"{place}.") else None


def in_usage(formats: Sequence[Format], path: str) -> tuple[bool, bool]:
    """Tell whether a folded path is wanted as a value, and whether as a way to others."""
    is_leaf = is_branch = False
    for format in formats:
        for place in map(fold, format.usage):
            is_branch |= f"{place}.".startswith(f"{path}.")
            if name := names_under(place, path):
                is_leaf |= role_of(name, place, format) is not None
                is_branch |= name in BRANCHES
    return is_leaf, is_branch


def read_usage(values: Values, format: Format) -> dict[str, pl.Series]:
    """Return the columns of each record's first usage that has an input count, else its first."""
    places = [place for place in format.usage if any(roles_at(values, fold(place), format))]
    found: dict[str, pl.Series] = {}
    is_settled = is_taken = pl.repeat(False, values.height, eager=True)
    for place in places:
        columns = usage_at(values, place, format)
        inputs = [columns[role] for role in INPUTS if role in columns]
        has_input = first_known(inputs).is_not_null() if inputs else is_settled & False
        has_any = pl.select(pl.any_horizontal(each.is_not_null() for each in columns.values()))
        takes = ~is_settled & (has_input | (has_any.to_series() & ~is_taken))
        is_nested = place.startswith(tuple(f"{path}." for path in format.nested))
        columns["is_nested"] = pl.repeat(is_nested, values.height, eager=True)
        if takes.all():
            found = columns
        elif takes.any():
            choose = partial(chosen, takes, columns, found)
            found = {name: choose(name) for name in columns | found}
        is_settled, is_taken = is_settled | has_input, is_taken | takes
        if is_settled.all():
            break
    return found


def chosen(
    takes: pl.Series, new: dict[str, pl.Series], old: dict[str, pl.Series], name: str
) -> pl.Series:
    return pl.select(pl.when(takes).then(new.get(name)).otherwise(old.get(name))).to_series()


def roles_at(values: Values, place: str, format: Format) -> Iterator[tuple[str, str, pl.Series]]:
    # A count that a mapping has named means what the mapping says.
    mapped = {fold(path) for role in format.fields.keys() & ROLES for path in format.fields[role]}
    for path, spellings in values.columns.items():
        if path in mapped:
            continue
        if (name := names_under(place, path)) and (role := role_of(name, place, format)):
            yield from ((role, logged, column) for logged, column in spellings.items())


def usage_at(values: Values, place: str, format: Format) -> dict[str, pl.Series]:
    found: dict[str, list[pl.Series]] = {}
    for role, logged, column in roles_at(values, fold(place), format):
        if role in TEXTS:
            column = values.json(column)
        elif role in AMOUNTS:
            column = values.amount(column)
        elif role == UNKNOWN:
            column = values.amount(column).cast(pl.Int64)
            name = logged[len(place) :].lstrip(".")
            found.setdefault("unknown_name", []).append(where(column > 0, safe_label(name)[:60]))
        else:
            column, faults = values.count(column, logged)
            if faults is not None and (format.parts or "token" in logged.lower()):
                found.setdefault("fault", []).append(faults)
            elif faults is not None:  # a name such as `input` may be anything
                column = column.set(faults.is_not_null(), None)
            # Converse's names differ from Claude's only in their spelling.
            if logged.endswith("inputTokens") and role == "input_tokens":
                found.setdefault("is_camel", []).append(where(column.is_not_null(), True))
            if "details." in logged.lower() and role == "read_inside":
                found.setdefault("has_details", []).append(where(column.is_not_null(), True))
        found.setdefault(role, []).append(column)
    return {role: joined(role, columns, format) for role, columns in found.items()}


def where(mask: pl.Series, value: str | bool) -> pl.Series:
    return pl.select(pl.when(mask).then(pl.lit(value))).to_series()


def joined(role: str, columns: list[pl.Series], format: Format) -> pl.Series:
    """Gateways give a count under two names, and may leave one of them at zero."""
    if len(columns) == 1:
        return columns[0]
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    if columns[0].dtype != pl.Int64:
        return frame.select(pl.coalesce(pl.all())).to_series()
    if role == UNKNOWN or format.parts:
        is_known = pl.coalesce(pl.all()).is_not_null()
        return frame.select(pl.when(is_known).then(pl.sum_horizontal(pl.all()))).to_series()
    return frame.max_horizontal()
