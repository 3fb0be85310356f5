"""Which views and macros a piece of SQL refers to.

Columns and CTEs often share a view's name (`requests`, `misses`), and creating a view that is not
needed can cost the linking of a whole store.
"""

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import msgspec

from .literals import literal

TERSE = "skip_null := true, skip_empty := true, skip_default := true"
NO_CODE = re.compile(r"--.*|'[^']*'|distinct from")
TABLE = re.compile(r"(?:from|join)\s+(\w+)(?:\(([\w, ]+)\))?")
CALL = re.compile(r"\b(\w+)\(")
CTE = re.compile(r"\b(\w+) as (?:not )?(?:materialized )?\(\s*(?:select|from|with)\b")


def names_in_definition(sql: str) -> list[str]:
    """Return what one of our own definitions uses as a table or calls as a macro.

    They are written in one style, in which a few patterns find what the parser does, ten times as
    fast. A test holds the two together.
    """
    code = NO_CODE.sub("", sql)
    tables = {name for found in TABLE.findall(code) for name in ", ".join(found).split(", ")}
    return sorted(tables.difference(CTE.findall(code)).union(CALL.findall(code)))


def names_in_query(connection: duckdb.DuckDBPyConnection, sql: str) -> Iterator[str]:
    """Yield what any SQL uses as a table or calls as a macro, by DuckDB's own parser."""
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
            yield from names_in_query(connection, value["literal"]["text"])
        elif call["function_name"] in ("query", "query_table"):
            yield from re.findall(r"\w+", str(value).lower())
        elif call["function_name"] != "unnest":
            yield from (name.lower() for name in value.get("column_names", ()))
