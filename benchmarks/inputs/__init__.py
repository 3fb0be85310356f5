"""Seeded synthetic logs with known totals, made once and then reused."""

import datetime
import hashlib
import inspect
import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import duckdb

SOURCE = Path(__file__).parent
FIRST_DAY = datetime.datetime.fromisoformat("2026-11-01")

Writer = Callable[[duckdb.DuckDBPyConnection, Path], None]


class Totals(NamedTuple):
    """What a tool must have read. None is a total that the tool does not give."""

    requests: int | None = None
    uncached_tokens: int | None = None
    read_tokens: int | None = None
    write_tokens: int | None = None
    output_tokens: int | None = None


UNKNOWN = Totals()


@dataclass(frozen=True)
class Traffic:
    """The variables of traffic.sql. `turns` is the mean length of a conversation."""

    requests: int
    turns: float = 8
    workloads: int = 24
    days: int = 30
    first_day: int = 0
    is_growing: bool = True


@dataclass(frozen=True)
class Logs:
    folders: list[Path]
    totals: Totals = UNKNOWN
    size: int = 0

    def __add__(self, other: "Logs") -> "Logs":
        totals = Totals(*map(sum, zip(self.totals, other.totals, strict=True)))
        return Logs(self.folders + other.folders, totals, self.size + other.size)


def make_logs(write: Writer, traffic: Traffic, seed: int, root: Path) -> Logs:
    folder = root / "-".join(map(str, (write.__name__, seed, *asdict(traffic).values())))
    # Written last, so that logs left half made, or by an older generator, are made again.
    receipt = root / f"{folder.name}.{generator_version(write)}.json"
    if not (receipt.exists() and folder.exists()):
        for stale in root.glob(f"{folder.name}.*.json"):
            stale.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        receipt.write_text(json.dumps(generate(write, traffic, seed, folder)))
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Logs([folder], Totals(*json.loads(receipt.read_text())), size)


def generate(write: Writer, traffic: Traffic, seed: int, folder: Path) -> Totals:
    variables = asdict(traffic) | {
        "seed": seed,
        "first": traffic.first_day * traffic.requests,
        "start": FIRST_DAY + datetime.timedelta(days=traffic.first_day),
    }
    with duckdb.connect() as calls:
        calls.execute("set enable_progress_bar = false")
        for name, value in variables.items():
            calls.execute(f'set variable "{name}" = ?', [value])
        calls.execute((SOURCE / "traffic.sql").read_text())
        write(calls, folder)
        sums = ", ".join(f"sum({name})" for name in Totals._fields[1:])
        return Totals(*calls.execute(f"select count(*), {sums} from calls").fetchall()[0])


def generator_version(write: Writer) -> str:
    shared = (SOURCE / name for name in ("__init__.py", "filler.py", "traffic.sql"))
    sources = [*shared, Path(inspect.getfile(write))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
