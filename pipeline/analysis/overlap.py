"""Finds the calls that two layers logged under different ids, and keeps the answer."""

import datetime
from collections.abc import Iterator
from pathlib import Path

from ..prices.names import undated_name
from ..progress import progress
from ..store.engine import open_duckdb
from .catalog import sql_files
from .files import select_files, select_requests, write_parquet
from .literals import case, literal
from .scope import Scope

COPY_TYPES = {"request_id": "varchar", "layer": "varchar", "layers": "varchar[]"}
# Small days are matched together, since each pass has a fixed cost.
BATCH_ROWS = 500_000
# A call's copies can fall on either side of midnight.
MARGIN = datetime.timedelta(minutes=10)


def select_copies(scope: Scope) -> str:
    """Return a query for the window's requests that another layer also logged."""
    batches = [batch for batch in _batches(scope) if scope.days.keys() & batch]
    paths = []
    with progress("Looking for calls logged twice", len(batches)) as advance:
        for batch in batches:
            paths.append(_match(scope, batch))
            advance(1)
    return select_files(filter(None, paths), COPY_TYPES)


def _batches(scope: Scope) -> Iterator[list[str]]:
    batch: list[str] = []
    rows = 0
    for name, (day, _, _) in scope.timed_days.items():
        if batch and rows + day.rows > BATCH_ROWS:
            yield batch
            batch, rows = [], 0
        batch.append(name)
        rows += day.rows
    yield batch


def _match(scope: Scope, batch: list[str]) -> Path | None:
    first_at, last_at = scope.timed_days[batch[0]].first_at, scope.timed_days[batch[-1]].last_at
    start, stop = first_at - MARGIN, last_at + MARGIN
    days = [
        day for day, first, last in scope.timed_days.values() if last >= start and first <= stop
    ]
    if len({layer for day in days for layer in day.layers}) < 2:
        return None
    models = sorted({model for day in days for _, model, *_ in day.price_keys if model})
    names = case(
        (
            (f"model = {literal(model)}", undated_name(scope.config.model_name(model) or ""))
            for model in models
        ),
        "''",
    )
    matching = sql_files()["matched_copies"].text

    def write(path: Path) -> None:
        with open_duckdb(scope.config) as connection:
            connection.execute(f"""
                create macro undated_model(model) as {names};
                create view requests_to_match as
                select * from ({select_requests(scope.store, days)})
                where started_at between {literal(start)} and {literal(stop)};
                {matching}
            """)
            query = f"""
                select {", ".join(COPY_TYPES)} from matched_copies
                where started_at between {literal(first_at)} and {literal(last_at)}
            """
            write_parquet(connection, query, path)

    inputs = repr((batch, [day.files for day in days], names, matching))
    return scope.cached("copies-{}.parquet", inputs.encode(), write)
