"""What logs hold and lack, found by ingesting them into a store that is then thrown away."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..analysis.files import select_files, select_requests
from ..config import Config
from ..ingest.containers import container_name, read_batches
from ..ingest.containers.batch import UnreadableError
from ..ingest.containers.envelopes import unwrap
from ..ingest.finding import find_files
from ..locations import open_source
from ..store import Store
from ..store.engine import open_duckdb
from .ingest import ingest
from .ingest_summary import IngestSummary
from .suggestions import Suggestion, key_paths, suggest

SAMPLED_FILES = 20
SAMPLED_RECORDS = 500


class Want(NamedTuple):
    """Something worth logging: its name in a wrapper, the columns that show it, and its use."""

    name: str
    columns: tuple[str, ...]
    unlocks: str


WANTS = (
    Want("cache_read_tokens", ("cache_read_tokens",), "hit rates, savings and misses"),
    Want("cache_write_tokens", ("cache_write_tokens",), "the cost of writes, and so net savings"),
    Want("model", ("model",), "every dollar figure"),
    Want("timestamp", ("started_at",), "gaps, TTL coverage, what-ifs, trends and alerts"),
    Want("workload", ("workload",), "figures and findings for each application"),
    Want("session_id", ("session_id", "prefix_id", "prompt"), "measured gaps, not inferred ones"),
    Want("request", ("prompt",), "what changed in a prefix, and `explain` to the byte"),
    Want("output_tokens", ("output_tokens",), "total spend, to hold against an invoice"),
    Want("deployment", ("deployment", "region", "upstream"), "misses that come from routing"),
    Want("ttft_ms", ("ttft_ms",), "time to first token, and misses from concurrent calls"),
)


@dataclass
class Inspection:
    summary: IngestSummary
    containers: list[str] = field(default_factory=list)
    formats: dict[str, int] = field(default_factory=dict)
    first_rows: list[tuple[Any, ...]] = field(default_factory=list)
    # Each reason, with its number of records and the source and line of the first.
    rejects: list[tuple[str, int, str, int]] = field(default_factory=list)
    lacking: dict[Want, int] = field(default_factory=dict)
    has_report: bool = False
    # The paths in the first records of logs that an application wrote.
    paths: list[str] = field(default_factory=list)
    suggestion: Suggestion = field(default_factory=lambda: Suggestion({}))


def inspect_logs(
    logs: Sequence[str], config: Config, columns: Sequence[str], rows: int
) -> Inspection:
    with tempfile.TemporaryDirectory(prefix="cachetally-") as folder:
        store = Store(folder, config)
        found = Inspection(ingest(logs, store, config))
        is_home_made = describe_store(found, store, columns, rows)
    records: list[bytes] = []
    # A pipe cannot be read a second time.
    for file in islice((file for file in find_files(logs, config) if file.version), SAMPLED_FILES):
        with suppress(OSError, UnreadableError):
            with open_source(file.source, config) as stream:
                found.containers.append(container_name(stream))
            with open_source(file.source, config) as stream:
                outer = (record for batch in read_batches(stream) for record in batch.records)
                inner = (part for record in outer for part in unwrap(record) or [record])
                records += islice(inner, SAMPLED_RECORDS - len(records) if is_home_made else 0)
    if records and not found.has_report:
        found.paths, found.suggestion = list(key_paths(records)), suggest(records, config)
    return found


def describe_store(found: Inspection, store: Store, columns: Sequence[str], rows: int) -> bool:
    """Fill in what the store holds. Return whether an application wrote it all."""
    snapshot = store.snapshot()
    found.has_report = snapshot.bills is not None
    requests = select_requests(store, snapshot.days.values())
    kinds = {"source": "varchar", "line": "bigint", "reason": "varchar"}
    rejects = select_files(store.fetch(snapshot.reject_files), kinds)
    lacks = (
        f"count(*) filter ({' and '.join(f'{name} is null' for name in want.columns)})"
        for want in WANTS
    )
    with open_duckdb(store.config) as connection:

        def fetch(query: str) -> list[tuple[Any, ...]]:
            tables = f"with requests as ({requests}), rejects as ({rejects})"
            return connection.execute(f"{tables} {query}").fetchall()

        found.formats = dict(fetch("select format, count(*) from requests group by all"))
        found.first_rows = fetch(
            f"select {', '.join(columns)} from requests order by source, line limit {rows}"
        )
        found.rejects = fetch(
            "select reason, count(*), min(source), arg_min(line, (source, line)) "
            "from rejects where line > 0 group by all"
        )
        [counts] = fetch(f"select {', '.join(lacks)} from requests where is_replay is not true")
        found.lacking = {want: count for want, count in zip(WANTS, counts, strict=True) if count}
        return not fetch("select 1 from requests where layer != 'application' limit 1")
