"""The recipe of docs/architecture.md for a format: a new module, and one line in a list."""

import pytest

from cachetally.ingest import read as reading
from cachetally.ingest.formats import flat_formats
from cachetally.ingest.formats.flat import Format
from tests.containers.packings import packed
from tests.formats.reading import NOON, NOON_US, counts, read_file

RELAY = Format(
    "relay",
    "gateway",
    known_by={("relay.version",): ""},
    usage=("metered",),
    fields={
        "request_id": ("ticket",),
        "started_at": ("relay.received",),
        "model": ("target",),
        "workload": ("relay.tenant",),
        "cache_read_tokens": ("reused",),
    },
)


def relayed(number):
    return {
        "ticket": f"ticket-{number:020}",
        "relay": {"version": 2, "received": NOON, "tenant": "shop"},
        "target": "anthropic/claude-sonnet-5",
        "metered": {"prompt_tokens": 900, "completion_tokens": 7},
        "reused": 640,
    }


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.setattr(flat_formats, "KNOWN", (*flat_formats.KNOWN, RELAY))
    monkeypatch.setattr(reading, "wanted_under", reading.wanted_under.__wrapped__)


def test_a_format_that_is_not_listed_is_rejected(read):
    assert "no known format" in read(relayed(0)).reason


@pytest.mark.parametrize("packing", ["lines", "Docker", "CSV with dotted headers", "Parquet"])
def test_a_declared_and_listed_format_is_read_in_any_container(listed, tmp_path, packing):
    (tmp_path / "log").write_bytes(packed(packing, relayed, 1))
    row = read_file(tmp_path / "log").row
    assert (row.format, row.layer, row.provider) == ("relay", "gateway", "anthropic")
    assert (row.started_at, row.workload, counts(row)) == (NOON_US, "shop", (260, 640, None, 7))
