"""The steps in sql/link/ as statements."""

import re
from collections.abc import Mapping
from functools import cache

from ..parameters import parameters
from .catalog import SQL_FOLDER, deferred, sql_files
from .literals import case, create_macro, literal

FOLDERS = ("own_day", "with_week", "totals")
# What the steps share with the views.
SHARED = (
    "text_hash",
    "link_words",
    "written_at",
    "with_write_ttls",
    "without_prompt",
    "with_sizes",
    "ruled_cause",
    "factor_names",
    "linked_requests",
    "linked_parts",
)
STEP = re.compile(r"^create (table|view) (\w+) as$(.*?);$", re.DOTALL | re.MULTILINE)


@cache
def steps(folder: str) -> str:
    paths = sorted((SQL_FOLDER / "link" / folder).glob("*.sql"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def one_by_one(sql: str) -> str:
    """Return steps whose tables last, for later steps to read."""
    return deferred(sql.replace("create view", "create or replace view"))


def all_at_once(sql: str, last_steps: Mapping[str, str]) -> str:
    """Return the steps' macros, and then their tables and views as the `with` clause of a query.

    The result of such a clause is several times quicker to fill than a table.
    """
    clauses = [
        f"{name} as {'not ' * (kind == 'view')}materialized ({query})"
        for kind, name, query in STEP.findall(sql)
    ]
    clauses += [f"{name} as ({query})" for name, query in last_steps.items()]
    return f"{STEP.sub('', sql)} with {', '.join(clauses)} "


@cache
def terms() -> str:
    """Return the SQL that creates the parameters and the shared macros which the steps call."""
    shared = "\n".join(sql_files()[name].definition for name in SHARED)
    called = set(re.findall(r"(\w+)\(\)", shared + "".join(map(steps, FOLDERS))))
    values = parameters()
    macros = {f"{name}()": literal(value) for name, value in values.items() if name in called}
    # Spelled out, as a search of a list for each request is several times slower.
    for name, edges in ("gap_band", "gap_edges"), ("life_band", "lifetime_edges"):
        bands = ((f"gap_ms <= {edge * 1000}", edge) for edge in values[edges])
        macros[f"{name}(gap_ms)"] = case(bands, "null")
    sizes = ((f"tokens >= {edge}", edge) for edge in reversed(values["size_edges"]))
    macros["size_band(tokens)"] = case(sizes, "0")
    return "\n".join([*map(create_macro, macros, macros.values()), deferred(shared)])
