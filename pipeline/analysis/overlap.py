"""Counts once the calls that two layers logged under different ids.

A day that holds such copies is rewritten with each call's rows merged, as a disposable file that
stands in for the day's own. So every view and all linking read ordinary days.
"""

import datetime
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import msgspec
import xxhash
from msgspec.structs import replace

from ..config import Config
from ..parameters import value
from ..prices.names import undated_name
from ..progress import progress
from ..schema import INPUT_COUNTS, PROVIDER_FIRST, Request, arrow_schema, columns
from ..selection import Selection
from ..store import Day, Snapshot, Store
from ..store.engine import open_duckdb
from ..store.manifest import RequestFile
from .catalog import SQL_FOLDER, sql_files
from .files import select_files, select_requests
from .literals import case, create_macro, literal, quoted
from .scope import SHELF, UNUSED_FILE_SECONDS, Scope

MERGED = "merged-"
COPIED_DAYS = "select distinct day::varchar from (select distinct day from copies)"
PARAMETERS = ("copy_seconds", "copy_share", "copy_close_seconds")
# Small days are matched together, since each pass has a fixed cost.
BATCH_ROWS = 500_000
READ_ROWS = 16_384
# The furthest apart that copies can start. A day is matched with twice as much of its neighbours.
REACH = datetime.timedelta(minutes=10)
# The layers, from the one that knows best what a call was for.
CALLER_FIRST = ("application", "agent", "gateway", "trace", "provider")
BILLED = ("geo", "tier", "region", "web_searches")


class Evidence(NamedTuple):
    """Columns that come from one copy together. Any other is the first value that a copy has."""

    names: tuple[str, ...]
    # Copies rank by `needs`, then by being of the layer that the config names, then by the rest.
    needs: str = "true"
    prefers: str = "true"
    order: tuple[str, ...] = CALLER_FIRST


EVIDENCE = (
    Evidence(("request_id", "layer", "format"), prefers="prompt is not null"),
    Evidence(("started_at",), prefers="latency_ms is not null"),
    Evidence(("source", "line", "mapping", "prompt"), "prompt is not null"),
    Evidence(("provider", "model", "model_id"), "model is not null", order=PROVIDER_FIRST),
    # A gateway makes up a session for each request that names none.
    Evidence(
        ("session_id", "agent_id"),
        "session_id is not null",
        "count(*) over (partition by session_id) > 1",
    ),
    Evidence(("prefix_id", "prefix_tokens"), "prefix_id is not null"),
    Evidence(
        INPUT_COUNTS,
        "cache_read_tokens is not null",
        """4 * (cache_read_tokens + coalesce(cache_write_tokens, 0))
        + if(cache_write_tokens is null, 0, 2) + if(write_1h_tokens is null, 0, 1)""",
        PROVIDER_FIRST,
    ),
)


def counted_once(store: Store, snapshot: Snapshot, config: Config) -> Snapshot:
    """Return the state with each day that holds copies replaced by its merged file."""
    scope = Scope(store, snapshot, config, Selection())
    if not scope.has_several_layers or _merged_names(snapshot):
        return snapshot
    notes = {
        name: _note_name(scope, name, days)
        for name in scope.timed_days
        if len(_layers(days := _with_neighbours(scope, [name]))) > 1
    }
    merged = {name: _recall(store, note) for name, note in notes.items()}
    if missing := [name for name, files in merged.items() if files is None]:
        store.sweep_cache(set(), SHELF, UNUSED_FILE_SECONDS)
        with progress("Looking for calls logged twice", len(missing)) as advance:
            for batch in _batches(scope, missing):
                for name, files in _merge(scope, batch).items():
                    content = msgspec.json.encode(files)
                    store.cache(notes[name], partial(Path.write_bytes, data=content), SHELF)
                    merged[name] = msgspec.json.decode(content, type=list[RequestFile])
                advance(len(batch))
    kept = [file for file in snapshot.request_files if file.day not in merged]
    files = [file for day in merged.values() for file in day or ()]
    return replace(snapshot, request_files=kept + files)


def select_copies(scope: Scope) -> str:
    """Return a query for the window's merged requests, each with the layers that logged it."""
    wanted = {name for day in scope.days.values() for name in day.files}
    paths = scope.store.fetch(name for name in _merged_names(scope.snapshot) if name in wanted)
    rows = select_files(paths, {"request_id": "varchar", "layers": "varchar"})
    return f"select request_id, layers from ({rows}) where layers is not null"


def _merged_names(snapshot: Snapshot) -> list[str]:
    return [file.name for file in snapshot.request_files if f"/{MERGED}" in file.name]


def _layers(days: Sequence[Day]) -> list[str]:
    return sorted({layer for day in days for layer in day.layers if layer})


def _span(scope: Scope, names: Sequence[str]) -> tuple[datetime.datetime, datetime.datetime]:
    first, last = scope.timed_days[names[0]], scope.timed_days[names[-1]]
    return first.first_at - 2 * REACH, last.last_at + 2 * REACH


def _with_neighbours(scope: Scope, names: Sequence[str]) -> list[Day]:
    start, stop = _span(scope, names)
    days = scope.timed_days.values()
    return [day for day, first_at, last_at in days if last_at >= start and first_at <= stop]


def _note_name(scope: Scope, name: str, days: list[Day]) -> str:
    """Name the file that says what a day became, by all that this depends on."""
    settings = scope.config.analysis.layer, scope.config.models
    inputs = repr((name, [day.files for day in days], settings, _recipe()))
    return f"copies-{xxhash.xxh3_128_hexdigest(inputs.encode())}.json"


def _recall(store: Store, note: str) -> list[RequestFile] | None:
    if not (path := store.cached(note, SHELF)):
        return None
    files = msgspec.json.decode(path.read_bytes(), type=list[RequestFile])
    for index, file in enumerate(files):
        if f"/{MERGED}" in file.name:
            if not (found := store.cached(Path(file.name).name, SHELF)):
                return None
            files[index] = replace(file, name=_fetchable(store, found))
    return files


def _fetchable(store: Store, path: Path) -> str:
    """Someone who cannot write to the store keeps disposable files elsewhere."""
    return (
        path.relative_to(store.folder) if path.is_relative_to(store.folder) else path
    ).as_posix()


def _batches(scope: Scope, missing: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for name, (day, _, _) in scope.timed_days.items():
        rows = day.rows + sum(scope.timed_days[each].day.rows for each in batch)
        if batch and (name not in missing or rows > BATCH_ROWS):
            yield batch
            batch = []
        if name in missing:
            batch.append(name)
    if batch:
        yield batch


@cache
def _recipe() -> tuple[str, tuple[Evidence, ...]]:
    macros = [create_macro(f"{name}()", literal(value(name))) for name in PARAMETERS]
    macros.append(create_macro("copy_reach()", f"to_seconds({REACH.seconds})"))
    macros.append(sql_files()["text_hash"].definition)
    steps = [path.read_text("utf-8") for path in sorted((SQL_FOLDER / "copies").glob("*.sql"))]
    return "\n".join(macros + steps), EVIDENCE


def _merge(scope: Scope, batch: list[str]) -> dict[str, list[RequestFile]]:
    """Return the files that stand for each day: its own, or one in which copies are merged."""
    days = _with_neighbours(scope, batch)
    models = {model for day in days for _, model, *_ in day.price_keys if model}
    names = {model: undated_name(scope.config.model_name(model) or "") for model in models}
    undated = case(((f"model = {literal(model)}", name) for model, name in names.items()), "''")
    start, stop = map(literal, _span(scope, batch))
    files = {name: scope.timed_days[name].day.parts for name in batch}
    with open_duckdb(scope.config) as connection:
        connection.execute(f"""
            set preserve_insertion_order = false;
            {create_macro("undated_model(model)", undated)}
            create view requests_to_match as
            from ({select_requests(scope.store, days)}) where started_at between {start} and {stop};
            {_recipe()[0]}
            drop table shapes;
        """)
        copied = {day for (day,) in connection.execute(COPIED_DAYS).fetchall()}
        if changed := [name for name in batch if name in copied]:
            filled = [name for name in columns(Request) if any(name in d.columns for d in days)]
            connection.execute(_merging(_layers(days), filled, scope.config.analysis.layer))
            files |= {name: _write_day(connection, scope, name) for name in changed}
    return files


def _merging(layers: list[str], filled: list[str], chosen: str | None) -> str:
    """Return the SQL that makes the table `merged`, with a row for each call that has copies."""
    values = {}
    for name in filled:
        ranked = sorted(layers, key=(PROVIDER_FIRST if name in BILLED else CALLER_FIRST).index)
        ranked.sort(key=lambda layer: layer != chosen)
        values[name] = f"coalesce({', '.join(f'{layer}.{quoted(name)}' for layer in ranked)})"
    scores: dict[str, list[str]] = {layer: [] for layer in layers}
    for number, (names, needs, prefers, order) in enumerate(EVIDENCE):
        best = f"greatest({', '.join(f'{layer}.score_{number}' for layer in layers)})"
        for layer in layers:
            # One integer that sorts by each of these in turn, which is far quicker than a struct.
            ranks = [f"({needs})::bigint << 61", f"{int(layer == chosen)}::bigint << 60"]
            ranks += [f"coalesce(({prefers})::bigint, 0) << 3", str(-order.index(layer))]
            scores[layer].append(f"({') + ('.join(ranks)}) as score_{number}")
        for name in set(names).intersection(filled):
            whens = (f"when {layer}.score_{number} then {layer}.{quoted(name)}" for layer in layers)
            values[name] = f"case {best} {' '.join(whens)} end"
    first, *others = (
        f"""(
            select *, {", ".join(scores[layer])}
            from requests_to_match join copies using (request_id, layer) where layer = '{layer}'
        ) as {layer}"""
        for layer in layers
    )
    return f"""
        create table merged as
        select
            {", ".join(f"{value} as {quoted(name)}" for name, value in values.items())},
            concat_ws(', ', {", ".join(f"{layer}.layer" for layer in layers)}) as layers
        from {first} {" ".join(f"full join {other} using (call_id)" for other in others)};
    """


def _write_day(connection: duckdb.DuckDBPyConnection, scope: Scope, day: str) -> list[RequestFile]:
    import pyarrow as pa

    from ..store.day_files import Summary, write_requests

    query = f"""
        select *, null::varchar as layers
        from ({select_requests(scope.store, [scope.timed_days[day].day])})
        anti join (from copies where day = {literal(day)}) using (request_id)
        union all by name
        from merged where started_at::date = {literal(day)}
    """
    # Links name requests by their place in a file, so a file that is made again gets a new name.
    name = f"{MERGED}{os.urandom(12).hex()}.parquet"
    tables = map(pa.table, connection.sql(query).to_arrow_reader(READ_ROWS))
    schema, summary = arrow_schema(Request).append(pa.field("layers", pa.string())), Summary()
    path = scope.store.cache(name, lambda to: write_requests(to, tables, schema, summary), SHELF)
    return [summary.of(_fetchable(scope.store, path), day)] if summary.rows else []
