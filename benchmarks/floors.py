"""The least work that reads a log's totals: a few fields parsed and nothing checked.

Each runs as `python floors.py NAME FOLDER` and imports only the library that it times.
"""

import json
import os
import sys
from pathlib import Path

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

    class Message(msgspec.Struct):
        content: list[msgspec.Raw]

    class Body(msgspec.Struct):
        tools: list[msgspec.Raw]
        system: list[msgspec.Raw]
        messages: list[Message]

    usage = msgspec.defstruct("Usage", [(name, int) for name in COUNTS])
    response = msgspec.defstruct("Response", [("id", str), ("model", str), ("usage", usage)])
    record = msgspec.defstruct("Record", [("request", Body), ("response", response)])
    decode = msgspec.json.Decoder(record).decode
    counts = []
    for path in folder.iterdir():
        with path.open("rb", buffering=1 << 20) as lines:
            for call in map(decode, lines):
                body, chain = call.request, 0
                for blocks in (body.tools, body.system, *(turn.content for turn in body.messages)):
                    for block in blocks:
                        chain = xxh3_64_intdigest(block, chain)
                counts.append(msgspec.structs.astuple(call.response.usage))
    return [len(counts), *map(sum, zip(*counts, strict=True))]


def msgspec_spans(folder: Path) -> list[int]:
    """OTLP exports: each line parsed, and each span's attributes looked up by name."""
    import msgspec

    names = ("input_tokens", "cache_read.input_tokens", "cache_write.input_tokens", "output_tokens")
    keys = [f"gen_ai.usage.{name}" for name in names]
    counts = []
    for path in folder.iterdir():
        with path.open("rb", buffering=1 << 20) as lines:
            for export in map(msgspec.json.decode, lines):
                scopes = (scope for each in export["resourceSpans"] for scope in each["scopeSpans"])
                for span in (span for scope in scopes for span in scope["spans"]):
                    values = {each["key"]: each["value"] for each in span["attributes"]}
                    if keys[0] in values:
                        counts.append(
                            [int(values[k]["intValue"]) if k in values else 0 for k in keys]
                        )
    prompt, read, written, output = map(sum, zip(*counts, strict=True))
    return [len(counts), prompt - read - written, read, written, output]


def msgspec_trajectories(folder: Path) -> list[int]:
    """Trajectories: each file parsed, and its responses taken from where they are known to be."""
    import msgspec

    counts = []
    for path in folder.rglob("*.json"):
        for message in msgspec.json.decode(path.read_bytes())["messages"]:
            if "extra" in message:
                counts.append([message["extra"]["response"]["usage"][name] for name in COUNTS])
    return [len(counts), *map(sum, zip(*counts, strict=True))]


def open_and_read(folder: Path) -> list[int]:
    """One-record files: each opened and read, and nothing parsed."""
    files = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb") as file:
                files += bool(file.read())
    return [files]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
