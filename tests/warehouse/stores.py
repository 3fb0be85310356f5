"""Stores made straight from rows, so that these tests depend on no log format."""

import datetime
import tomllib
from itertools import count, groupby

import msgspec
import pyarrow as pa

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.schema import Request, arrow_schema
from cachetally.selection import Selection
from cachetally.store import UNTIMED, Snapshot, Store
from cachetally.store.day_files import write_file
from cachetally.store.manifest import FORMAT_VERSION

numbers = count()


def call(model="claude-sonnet-5", at="2026-12-01T12:00", uncached=0, read=0, write=0, **fields):
    """Return one stored row. `read=None, write=None` is a log without cache fields."""
    return {
        "request_id": f"call-{next(numbers)}",
        "started_at": at and datetime.datetime.fromisoformat(at),
        "provider": "openai" if (model or "").startswith("gpt") else "anthropic",
        "model": model,
        "prompt_tokens": uncached + (read or 0) + (write or 0),
        "uncached_tokens": uncached,
        "cache_read_tokens": read,
        "cache_write_tokens": write,
        "output_tokens": 0,
        "layer": "application",
    } | fields


def make_store(folder, calls):
    def day_of(row):
        return str(row["started_at"].date()) if row["started_at"] else UNTIMED

    store = Store(folder, Config())
    written = []
    for day, rows in groupby(sorted(calls, key=day_of), day_of):
        table = pa.Table.from_pylist(list(rows), arrow_schema(Request))
        written.append(write_file(store, day, [table]))
    snapshot = Snapshot(FORMAT_VERSION, written)
    store.put("manifest.json", lambda path: path.write_bytes(msgspec.json.encode(snapshot)))
    return store


def warehouse_on(store, config="", **selection):
    return Warehouse(store, msgspec.convert(tomllib.loads(config), Config), Selection(**selection))


def by_id(warehouse, view):
    return {row["request_id"]: row for row in warehouse.rows(f"from {view}")}


def pairs(warehouse, sql):
    """Return a two-column result as a dict."""
    return dict(row.values() for row in warehouse.rows(sql))
