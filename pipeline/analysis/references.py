"""Which views and macros a piece of SQL refers to, by DuckDB's own parser.

Columns and CTEs often share a view's name (`requests`, `misses`), and creating a view that is not
needed can cost the linking of a whole store.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

import duckdb
import msgspec

from ..memo import Memo
from .literals import literal

# The parser gives its tree for queries only, so a definition is cut down to its query.
DEFINITION = re.compile(
    r"^create or replace (?P<kind>\w+) \w+\s*(?:\([^()]*\))?\s*as\b(?P<table>\s+table\b)?",
    re.MULTILINE,
)
TABLE_OF_CONSTANTS = re.compile(r"create or replace table \w+ \(")
# A report opens several connections, on the same views. The capacity is in characters.
PARSED: Memo[str, list[str]] = Memo(capacity=4_000_000)
TERSE = "skip_null := true, skip_empty := true, skip_default := true"


def references(
    connection: duckdb.DuckDBPyConnection, sql: str, known: Collection[str]
) -> list[str]:
    """Return the known names that SQL uses as a table or calls as a macro."""
    if TABLE_OF_CONSTANTS.match(sql):
        return []
    if (names := PARSED.get(sql)) is None:
        found = dict.fromkeys(_names_in(connection, DEFINITION.sub(_opening_of_query, sql)))
        names = PARSED.remember(sql, list(found), len(sql))
    return [name for name in names if name in known]


def _opening_of_query(found: re.Match[str]) -> str:
    return "select" if found["kind"] == "macro" and not found["table"] else ""


def _names_in(connection: duckdb.DuckDBPyConnection, sql: str) -> Iterator[str]:
    parsing = f"select json_serialize_sql({literal(sql)}, {TERSE})"
    tree = msgspec.json.decode(connection.execute(parsing).fetchall()[0][0])
    if tree["error"]:  # PIVOT, EXPLAIN and the like: any word may be a name
        yield from re.findall(r"\w+", sql.lower())
        return
    waiting: list[tuple[Any, frozenset[str]]] = [(tree["statements"], frozenset())]
    while waiting:
        node, ctes = waiting.pop()
        if type(node) is dict:
            # A CTE hides a view of its name from what follows it, but not from itself.
            for cte in node.pop("cte_map", {}).get("map", ()):
                waiting.append((cte["value"], ctes))
                ctes |= {cte["key"].lower()}
            if "function_name" in node:
                yield node["function_name"].lower()
            elif node.get("type") == "TABLE_FUNCTION":
                yield from set(_table_arguments(connection, node["function"])) - ctes
            elif "table_name" in node:
                name = node["table_name"].lower()
                if name not in ctes or "schema_name" in node:
                    yield name
            node = node.values()
        waiting += [(child, ctes) for child in node if type(child) in (dict, list)]


def _table_arguments(connection: duckdb.DuckDBPyConnection, call: dict[str, Any]) -> Iterator[str]:
    """Yield the tables that a table function is given, by name or inside a query's text."""
    for argument in call.get("arguments", ()):
        value = argument["expression"]
        if call["function_name"] == "query" and "literal" in value:
            yield from _names_in(connection, value["literal"]["text"])
        elif call["function_name"] in ("query", "query_table"):
            yield from re.findall(r"\w+", str(value).lower())
        else:
            yield from (name.lower() for name in value.get("column_names", ()))
