"""Python values as SQL text.

Views and macros take no parameters, and binding one makes DuckDB import pyarrow.
"""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence


def literal(value: object) -> str:
    """Return a value as a SQL constant. Text stays text, whatever it holds."""
    match value:
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():
            return f"{value:.17e}" if math.isfinite(value) else f"'{value}'::double"
        case datetime.datetime():
            return f"timestamp '{value.isoformat(' ')}'"
        case datetime.date():
            return f"date '{value}'"
        case list() | tuple():
            return f"[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def quoted(name: str) -> str:
    return f'"{name}"'


def is_among(expression: str, values: Iterable[object]) -> str:
    listed = ", ".join(map(literal, values))
    return f"{expression} in ({listed})" if listed else "false"


def case(branches: Iterable[tuple[str, object]], otherwise: str) -> str:
    """Return an expression that gives the value of the first true condition."""
    whens = " ".join(f"when {condition} then {literal(value)}" for condition, value in branches)
    return f"case {whens} else {otherwise} end" if whens else otherwise


def create_macro(signature: str, expression: str) -> str:
    return f"create or replace macro {signature} as ({expression});"


def create_view(name: str, query: str) -> str:
    return f"create or replace view {name} as {query};"


def create_table(name: str, columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> str:
    """Return the statements that make a table with these column types and rows."""
    declared = ", ".join(f'"{column}" {sql_type}' for column, sql_type in columns.items())
    values = ",\n".join(f"({', '.join(map(literal, row))})" for row in rows)
    insert = f"\ninsert into {name} values\n{values};" if values else ""
    return f"create or replace table {name} ({declared});{insert}"
