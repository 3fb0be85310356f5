"""The parameters, the wording and the number formats as SQL."""

from collections.abc import Callable
from functools import partial

import msgspec

from ..parameters import parameters
from ..wording import NUMBER_FORMATS, PLACEHOLDER, UNKNOWN, sentences
from .literals import create_macro, literal

# Splitting once, where replacing name by name would look for names in users' text too.
FILL = f"""
list_transform([{{words: template, fillers: fillers}}], lambda given: array_to_string(
    list_transform(
        list_zip(
            string_split_regex(given.words, {literal(PLACEHOLDER)}),
            regexp_extract_all(given.words, {literal(PLACEHOLDER)}, 1)
        ),
        lambda part: part[1] || coalesce(given.fillers[part[2]]::varchar, '')
    ),
    ''
))[1]
"""


def constants() -> dict[str, Callable[[], str]]:
    """Return, by name, a function that gives the SQL to create each table or macro."""
    macros = {f"{name}()": literal(value) for name, value in parameters().items()} | {
        "fill(template, fillers)": FILL,
        "sentence(wanted)": "(select map(list(key), list(text)) from wording)[wanted]",
        "say(wanted, fillers)": "fill(sentence(wanted), fillers)",
    }
    macros |= {f"{name}(number)": _number_text(name) for name in NUMBER_FORMATS}
    return {"wording": _wording} | {
        signature.partition("(")[0]: partial(create_macro, signature, expression)
        for signature, expression in macros.items()
    }


def _wording() -> str:
    """One text is parsed far sooner than a row of constants for each sentence."""
    entries = literal(msgspec.json.encode(list(sentences().items())).decode())
    return (
        "create or replace table wording as select entry[1] as key, entry[2] as text"
        f" from unnest({entries}::json::varchar[][]) as entries (entry);"
    )


def _number_text(name: str) -> str:
    """The argument stands once, since DuckDB binds it again wherever it stands."""
    branches = " ".join(
        f"when abs(n) < {literal(band.below)} then format("
        f"if(n < 0, {literal(band.negative_pattern)}, {literal(band.pattern)}),"
        f" abs(n) / {literal(band.unit)})"
        for band in NUMBER_FORMATS[name]
    )
    return f"list_transform([number::double], lambda n: case {branches} else '{UNKNOWN}' end)[1]"
