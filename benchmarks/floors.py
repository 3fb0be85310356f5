"""The least work that reads a log's totals: a few fields parsed and nothing checked.

Each runs as `python floors.py NAME FOLDER` and imports only the library that it times.
"""

import gc
import json
import os
import sys
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
USAGE = f"struct({', '.join(f'{name} bigint' for name in COUNTS)})"
TOTALS = f"select count(*), {', '.join(f'sum(usage.{name})' for name in COUNTS)}"


def duckdb_columns(folder: Path) -> list[int]:
    """Usage records: typed columns parsed, de-duplicated, sorted and written as Parquet."""
    import duckdb

    columns = dict.fromkeys(("id", "model", "workload", "session_id"), "varchar")
    columns |= {"timestamp": "timestamp", "usage": USAGE}
    query = f"""
        copy (
            select distinct on (id) *
            from read_ndjson($files, columns = {columns})
            order by timestamp
        ) to 'floor.parquet'
    """
    duckdb.execute(query, {"files": f"{folder}/*.jsonl"})
    return duckdb.execute(f"{TOTALS} from 'floor.parquet'").fetchall()[0]


def msgspec_bodies(folder: Path) -> list[int]:
    """Request bodies: one process, and a chained hash over the raw bytes of each block."""
    import msgspec
    from xxhash import xxh3_64_intdigest

    blocks = list[msgspec.Raw]
    messages = list[record("Message", content=blocks)]
    body = record("Body", tools=blocks, system=blocks, messages=messages)
    decode = msgspec.json.Decoder(record("Call", request=body, response=response())).decode
    usages = []
    for call in map(decode, lines_in(folder)):
        sent, chain = call.request, 0
        for part in (sent.tools, sent.system, *(turn.content for turn in sent.messages)):
            for block in part:
                chain = xxh3_64_intdigest(block, chain)
        usages.append(call.response.usage)
    return totals(usages)


def msgspec_spans(folder: Path) -> list[int]:
    """OTLP exports: one process, with types declared for the attributes and nothing else."""
    import msgspec

    value = record("Value", intValue=(int, 0))
    span = record("Span", attributes=list[record("Attribute", key=str, value=value)])
    resource = record("Resource", scopeSpans=list[record("Scope", spans=list[span])])
    export = record("Export", resourceSpans=list[resource])
    decode = msgspec.json.Decoder(export, strict=False).decode
    names = ("input_tokens", "cache_read.input_tokens", "cache_write.input_tokens", "output_tokens")
    sums = {f"gen_ai.usage.{name}": [] for name in names}
    for line in lines_in(folder):
        for scope in (scope for each in decode(line).resourceSpans for scope in each.scopeSpans):
            for each in scope.spans:
                for attribute in each.attributes:
                    if attribute.key in sums:
                        sums[attribute.key].append(attribute.value.intValue)
    prompt, read, written, output = map(sum, sums.values())
    return [len(sums["gen_ai.usage.input_tokens"]), prompt - read - written, read, written, output]


def msgspec_trajectories(folder: Path) -> list[int]:
    """Trajectories: one process, which is told where the responses are and skips all else."""
    import msgspec

    message = record("Message", extra=(record("Extra", response=response()) | None, None))
    decode = msgspec.json.Decoder(record("Run", messages=list[message])).decode
    return totals(
        each.extra.response.usage
        for path in folder.rglob("*.json")
        for each in decode(path.read_bytes()).messages
        if each.extra
    )


def open_and_read(folder: Path) -> list[int]:
    """One-record files: each opened and read, and nothing parsed."""
    files = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb") as file:
                files += bool(file.read())
    return [files]


def record(name: str, **fields: Any) -> Any:
    """Declare an object's members, each by its type, or by its type and its default."""
    import msgspec

    declared = [(key, *(each if type(each) is tuple else [each])) for key, each in fields.items()]
    return msgspec.defstruct(name, declared, gc=False)


def response() -> Any:
    return record(
        "Response", id=str, model=str, usage=record("Usage", **dict.fromkeys(COUNTS, int))
    )


def lines_in(folder: Path) -> Iterator[bytes]:
    for path in folder.iterdir():
        with path.open("rb", buffering=1 << 20) as lines:
            yield from lines


def totals(usages: Iterable[Any]) -> list[int]:
    kept = list(usages)
    return [len(kept), *(sum(map(attrgetter(name), kept)) for name in COUNTS)]


if __name__ == "__main__":
    gc.disable()  # it would only walk what has been parsed
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
