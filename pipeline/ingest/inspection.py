"""What logs hold and lack, found by reading them without a store."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import msgspec

from ..config import Config
from ..locations import open_source
from ..schema import Reject, Request
from .containers import container_name, read_batches, unwrap
from .containers.syntax import NOT_JSON
from .finding import LogFile
from .labels import safe_label
from .read import Outcome, scan

SAMPLED_FILES = 20
SAMPLED_RECORDS = 50
MAX_PATH_DEPTH = 4
# What lies under these keys is a prompt or an answer, whose own keys may be private.
BODY_KEYS = ("content", "messages", "system", "tools", "choices", "arguments", "toolUseResult")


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
    Want("deployment", ("deployment", "region"), "misses that come from routing"),
    Want("ttft_ms", ("ttft_ms",), "time to first token, and misses from concurrent calls"),
)
# How home-made logs tend to name a field. An earlier field gets a path that suits several.
USUAL_NAMES = {
    "cache_write_tokens": r"cache.*(writ|creat)|(writ|creat).*(cache|tok)",
    "cache_read_tokens": r"cached|cache.*(read|hit)|read.*tok",
    "input_tokens": r"(\b|_)(in|input|prompt).*tok|tok.*(\b|_)(in|input|prompt)|^in$",
    "output_tokens": r"(\b|_)(out|output|completion).*tok|tok.*(\b|_)(out|completion)|^out$",
    "model": r"(model|llm|engine)(.?(name|id))?$",
    "timestamp": r"(time|timestamp|date|_at|\bts|when|started)$",
    "session_id": r"(session|conversation|thread|chat).?(id)?$",
    "workload": r"\b(app|application|service|feature|project)(.?name)?$",
    "ttft_ms": r"ttft|first.?token",
}


@dataclass
class Inspection:
    """The tallies of some logs. Copies of a call in separate places are not merged here."""

    outcomes: list[Outcome] = field(default_factory=list)
    containers: Counter[str] = field(default_factory=Counter)
    formats: Counter[str] = field(default_factory=Counter)
    first_rows: list[Request] = field(default_factory=list)
    # For each reason, how many records were rejected, and the first of them.
    rejects: Counter[str] = field(default_factory=Counter)
    first_rejects: dict[str, Reject] = field(default_factory=dict)
    lacking: Counter[Want] = field(default_factory=Counter)
    # The key paths in the first records of logs that an application wrote, in order.
    paths: dict[str, None] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(outcome.rows for outcome in self.outcomes)

    def likely_mappings(self) -> dict[str, str]:
        """Guess, from their names, which paths hold the fields that no row has."""
        absent = {want.name for want, count in self.lacking.items() if count == self.rows}
        guesses: dict[str, str] = {}
        for name, pattern in USUAL_NAMES.items():
            for path in self.paths:
                if path not in guesses.values() and re.search(pattern, path, re.IGNORECASE):
                    guesses.setdefault(name, path)
        return {name: path for name, path in guesses.items() if name in absent or not self.rows}


def inspect_logs(files: Sequence[LogFile], config: Config, shown_rows: int) -> Inspection:
    found = Inspection()

    def tally(rows: list[Request], rejects: list[Reject]) -> None:
        found.first_rows += rows[: shown_rows - len(found.first_rows)]
        found.formats.update(row.format or "" for row in rows)
        for want in WANTS:
            without = [row for row in rows if not row.is_replay]
            for column in want.columns:
                without = [row for row in without if getattr(row, column) is None]
            found.lacking[want] += len(without)
        for reject in rejects:
            found.rejects[reject.reason] += 1
            found.first_rejects.setdefault(reject.reason, reject)

    for file in files:
        outcome = scan(file.source, config, tally)
        found.outcomes.append(outcome)
        # A pipe cannot be read a second time.
        if file.version and not outcome.error and len(found.outcomes) <= SAMPLED_FILES:
            with open_source(file.source, config) as stream:
                found.containers[container_name(stream)] += 1
            if all(row.layer == "application" for row in found.first_rows):
                found.paths |= dict.fromkeys(sampled_paths(file.source, config))
    return found


def sampled_paths(source: str, config: Config) -> Iterator[str]:
    with open_source(source, config) as stream:
        records = (record for batch in read_batches(stream) for record in batch.records)
        inner = (part for record in records for part in unwrap(record) or [record])
        for record in islice(inner, SAMPLED_RECORDS):
            with suppress(*NOT_JSON):
                yield from key_paths(msgspec.json.decode(record), ())


def key_paths(value: object, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict) and len(path) < MAX_PATH_DEPTH:
        for key, member in value.items():
            if key not in BODY_KEYS:
                yield from key_paths(member, (*path, safe_label(key)))
    elif path and isinstance(value, str | int | float):
        yield ".".join(path)
