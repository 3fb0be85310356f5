"""Mappings for a home-made log. Each is guessed from the names, and then tried on the records."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import polars as pl
import pyarrow as pa

from ..config import Config
from ..errors import CachetallyError
from ..ingest.columns.habits import keep_settled
from ..ingest.containers.batch import Batch
from ..ingest.containers.syntax import NOT_JSON
from ..ingest.formats.mapping import with_mappings
from ..ingest.labels import safe_label
from ..ingest.outcome import Piece
from ..ingest.read import Reading

MAX_PATH_DEPTH = 5
MAX_TRIED_PATHS = 3
# What lies under these keys is a prompt or an answer, whose own keys may be private.
BODY_KEYS = ("content", "messages", "system", "tools", "choices", "arguments", "toolUseResult")
INPUT = (
    r"(\b|_)(in|input|prompt|uncached).*tok|tok.*(\b|_)(in|input|prompt)$|(^|\.)(in|input|prompt)$"
)
# How home-made logs tend to name a field, and the column that then shows it.
COUNT_NAMES = {
    "cache_write_tokens": r"cache.*(writ|creat)|(writ|creat).*(cache|tok)",
    "cache_read_tokens": r"(?<!un)cached|cache.*(read|hit)|read.*tok",
    "output_tokens": r"(\b|_)(out|output|completion).*tok|tok.*(\b|_)(out|completion)"
    r"|(^|\.)(out|output|completion)$",
}
OTHER_NAMES = {
    "model": r"(model|llm|engine)(.?(name|id))?$",
    "timestamp": r"(time|timestamp|date|_at|\bts|when|started)$",
    "session_id": r"(session|conversation|thread|chat).?(id)?$",
    "workload": r"\b(app|application|service|feature|project)(.?name)?$",
    "ttft_ms": r"ttft|first.?token",
}
COLUMN_OF = {"timestamp": "started_at"}


class Trial(NamedTuple):
    """What a mapping makes of some records."""

    rows: pl.DataFrame
    # Rejects, and rows with a flag.
    faults: int

    def filled(self, name: str) -> int:
        column = COLUMN_OF.get(name, name)
        return self.rows[column].count() if column in self.rows.columns else 0


class Suggestion(NamedTuple):
    paths: dict[str, str]
    # True if the records fit either reading of the input count.
    is_input_unsure: bool = False


def key_paths(records: Sequence[bytes]) -> dict[str, bool]:
    """Return the paths of the records' plain values, and whether each is a number."""
    paths: dict[str, bool] = {}
    for record in records:
        with suppress(*NOT_JSON):
            paths |= paths_in(msgspec.json.decode(record), "", MAX_PATH_DEPTH)
    return paths


def paths_in(value: object, path: str, depth: int) -> Iterator[tuple[str, bool]]:
    if isinstance(value, dict) and depth:
        for key, member in value.items():
            if key not in BODY_KEYS:
                yield from paths_in(member, f"{path}.{safe_label(key)}".lstrip("."), depth - 1)
    elif isinstance(value, list) and path:
        for member in value:
            if isinstance(member, dict):
                yield from paths_in(member, f"{path}[*]", depth)
    elif path and isinstance(value, str | int | float) and not isinstance(value, bool):
        yield path, not isinstance(value, str) or bool(re.fullmatch(r"[\d,. ]+", value))


def tried(records: Sequence[bytes], config: Config, paths: dict[str, str]) -> Trial:
    tables: dict[str, list[pa.Table]] = {}

    def keep(table: pa.Table, kind: str) -> None:
        tables.setdefault(kind, []).append(table)

    try:
        reading = Reading(with_mappings(config, map("=".join, paths.items())), keep)
    except CachetallyError:
        return Trial(pl.DataFrame(), len(records))
    batch = Batch(range(1, len(records) + 1), records, (), len(records))
    reading.read_blocks(Piece("sample"), iter([batch]))
    reading.flush()
    outcome = reading.outcome
    if "open" in tables:
        keep_settled(tables["evidence"], tables["open"], outcome, keep)
    frames = [pl.DataFrame(table) for table in tables.get("requests", ())]
    rows = pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()
    return Trial(rows, outcome.rejects_by_source.total() + outcome.flagged.total())


def suggest(records: Sequence[bytes], config: Config) -> Suggestion:
    """Return the mapped paths that add to what is read, and spoil none of it."""
    known = key_paths(records)
    chosen: dict[str, str] = {}
    best, is_unsure = tried(records, config, chosen), False

    def fitting(pattern: str, is_count: bool) -> list[str]:
        free = (
            path for path in known if path not in chosen.values() and (known[path] or not is_count)
        )
        return [path for path in free if re.search(pattern, path, re.IGNORECASE)][:MAX_TRIED_PATHS]

    if best.rows.is_empty():
        for name, pattern in COUNT_NAMES.items():
            if paths := fitting(pattern, True):
                chosen[name] = paths[0]
        for path in fitting(INPUT, True):
            # The reading that rejects and flags least. Without a sign, the input holds the cache.
            names = ["prompt_tokens", "uncached_tokens"][:: -1 if "uncached" in path.lower() else 1]
            trials = {name: tried(records, config, chosen | {name: path}) for name in names}
            name = min(names, key=lambda name: trials[name].faults)
            if len(trials[name].rows) > trials[name].faults:
                has_cache = chosen.keys() - {"output_tokens"}
                is_tie = len({each.faults for each in trials.values()}) == 1
                is_unsure = bool(has_cache) and is_tie and name == "prompt_tokens"
                best, chosen[name] = trials[name], path
                break
        else:
            return Suggestion({})
    for name, pattern in (COUNT_NAMES | OTHER_NAMES).items():
        for path in [] if best.filled(name) else fitting(pattern, name in COUNT_NAMES):
            trial = tried(records, config, chosen | {name: path})
            is_harmless = len(trial.rows) == len(best.rows) and trial.faults <= best.faults
            if is_harmless and trial.filled(name):
                best, chosen[name] = trial, path
                break
    return Suggestion(chosen, is_unsure)
