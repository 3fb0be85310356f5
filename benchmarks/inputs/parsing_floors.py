"""The least work that reads the totals of spans and of trajectories: parsed, and nothing checked.

Each runs as `python parsing_floors.py NAME FOLDER`, in one process, as the floor for bodies does.
"""

import gc
import json
import sys
from pathlib import Path

import msgspec

COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")


def msgspec_spans(folder: Path) -> list[int]:
    """OTLP exports: each line parsed, and each span's attributes looked up by name."""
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
    counts = []
    for path in folder.rglob("*.json"):
        for message in msgspec.json.decode(path.read_bytes())["messages"]:
            if "extra" in message:
                counts.append([message["extra"]["response"]["usage"][name] for name in COUNTS])
    return [len(counts), *map(sum, zip(*counts, strict=True))]


if __name__ == "__main__":
    gc.disable()
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
