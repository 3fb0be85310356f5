"""Runs a user's own SQL, which may read any file but write none."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ..config import Discount, Price, suggestion
from ..errors import CachetallyError
from ..prices.names import is_covered
from ..store import UNTIMED
from .catalog import public_views
from .warehouse import Warehouse

# CREATE, INSERT and the like reach only the connection's own memory.
HARMLESS = {"SELECT", "EXPLAIN", "MULTI", "PRAGMA", "CREATE", "CREATE_FUNC", "INSERT", "DROP"}
# These also hide inside harmless statements, as in a CTE or after EXPLAIN ANALYZE.
WRITES_FILES = re.compile(rb'(copy|export|attach|persistent)\b|"?json_execute_', re.IGNORECASE)
NAMED_MODELS = 3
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


def caveats(warehouse: Warehouse) -> Iterator[str]:
    """Say what the views that a query used leave out or count twice."""
    if "rates" in warehouse.created:
        yield from _unpriced_models(warehouse)
    if "is_selected" in warehouse.created:
        yield from selection_caveats(warehouse)
        yield from _double_counting(warehouse)


def selection_caveats(warehouse: Warehouse) -> Iterator[str]:
    """Say where the options or the config may not do what the user meant."""
    for name in warehouse.selection.workloads:
        if name not in (known := warehouse.settings.workload_names.values()):
            yield f"No workload is called '{name}'. {suggestion(name, known)}"
    if (untimed := warehouse.snapshot.days.get(UNTIMED)) and not warehouse.window.has_untimed:
        yield f"--since and --until leave out {untimed.rows:,} requests that have no time."
    if "rates" in warehouse.created:
        yield from _unused_terms(warehouse)


def _unpriced_models(warehouse: Warehouse) -> Iterator[str]:
    if unpriced := warehouse.pricing.unpriced():
        named = ", ".join(unpriced[:NAMED_MODELS])
        if more := len(unpriced[NAMED_MODELS:]):
            named += f" and {more} more"
        yield f"No price for {named}: left out of dollars. See [[prices]] in the config."


def _double_counting(warehouse: Warehouse) -> Iterator[str]:
    # The first test is quick, and covers more than the selection.
    if warehouse.scope.has_several_layers and warehouse.rows("from open_copies limit 1"):
        sql = "select count(*) as copies from open_copies join requests using (request_id)"
        if copies := warehouse.rows(sql)[0]["copies"]:
            yield (
                f"{copies:,} of these requests were also logged by another layer, so totals over "
                "both count them twice. See the view layer_overlaps, and set analysis.layer."
            )


def _unused_terms(warehouse: Warehouse) -> Iterator[str]:
    """Name each contract price or discount that covers nothing, as a misspelt one would."""
    terms: list[Price | Discount] = [*warehouse.config.prices, *warehouse.config.discounts]
    for term in terms:
        if not any(
            is_covered(rule.provider, rule.model, term) for rule in warehouse.settings.rules
        ):
            name = " ".join(filter(None, (term.provider, term.model)))
            yield f"The config's price or discount for '{name}' matches no stored request."
