"""Runs a user's own SQL, which may read any file but write none."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ..config import suggestion
from ..errors import CachetallyError
from .catalog import public_views
from .warehouse import Warehouse

# CREATE, INSERT and the like reach only the connection's own memory.
HARMLESS = {"SELECT", "EXPLAIN", "MULTI", "PRAGMA", "CREATE", "CREATE_FUNC", "INSERT", "DROP"}
# These also hide inside harmless statements, as in a CTE or after EXPLAIN ANALYZE.
WRITES_FILES = re.compile(rb'(copy|export|attach|persistent)\b|"?json_execute_', re.IGNORECASE)
MISSING_TABLE = re.compile(r"Table with name (.+?) does not exist")


def prepare(warehouse: Warehouse, sql: str) -> str:
    """Create the views that the SQL needs, run all but its last statement and return that one."""
    connection = warehouse.connection
    statements = connection.extract_statements(sql)
    if not statements:
        raise CachetallyError("There is no SQL to run.")
    encoded = sql.encode()
    if any(statement.type.name not in HARMLESS for statement in statements) or any(
        WRITES_FILES.match(encoded, start) for start, _ in duckdb.tokenize(sql)
    ):
        raise CachetallyError(
            "A query cannot write files or change settings. To save its result, use --output."
        )
    warehouse.require_for(sql)
    if re.search(r"information_schema|duckdb_(columns|views)|show (all )?tables", sql.lower()):
        warehouse.require_documented(*public_views())
    connection.execute("set python_enable_replacements = false; set lock_configuration = true")
    for statement in statements[:-1]:
        connection.execute(statement).fetchall()
    return statements[-1].query


@contextmanager
def explained_errors() -> Iterator[None]:
    """Turn DuckDB's exceptions into its message alone."""
    try:
        yield
    except duckdb.Error as error:
        message = str(error)
        # DuckDB can suggest only the views that exist, and few have been created.
        if missing := MISSING_TABLE.search(message):
            message = f"{missing[0]}. {suggestion(missing[1], public_views())}"
        raise CachetallyError(message) from error
