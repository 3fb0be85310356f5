import gzip
from collections import Counter

import pytest

from cachetally.config import Config
from tests.containers.packings import zstd
from tests.simulation import samples
from tests.simulation.product import ingest, read_views


@pytest.fixture(scope="module")
def generated():
    """The generator's files, and every call that it served for them."""
    return samples.generate()


@pytest.fixture(scope="module")
def views(sample_logs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    ingest(folder, sample_logs)
    return read_views(folder, "spend", "findings", config=Config())


def content_of(path):
    """Compressors differ between platforms, so what they hold is compared."""
    decompress = {".gz": gzip.decompress, ".zst": zstd.decompress}.get(path.suffix, bytes)
    return decompress(path.read_bytes())


def test_committed_samples_are_what_the_generator_makes(generated, sample_logs):
    made, _ = generated
    committed = {path for path in sample_logs.rglob("*") if path.is_file()}

    assert committed - set(made) == {sample_logs / "README.md"}
    assert [path for path, content in made.items() if content_of(path) != content] == []
    assert sum(path.stat().st_size for path in committed) < 3_000_000


def test_every_format_gives_the_simulators_bill(generated, views):
    _, traffic = generated
    batch_jobs, expected = samples.BATCH_JOBS, Counter()
    for served in traffic:
        workload = served.call.workload
        name = "unlabelled" if workload in (*batch_jobs, "summaries") else workload
        expected[name] += served.input_usd * (0.5 if workload in batch_jobs else 1)
        # The price list halves GPT-4.1's batch input and not its reads.
        if workload == "tagging":
            expected[name] += served.read * served.call.model.read_price * 0.5 / 1e6
    expected["model-trial"] = 0
    del expected["nightly-export"]

    billed = {
        workload: sum(row["input_usd"] or 0 for row in rows)
        for workload, rows in views["spend"].items()
    }
    assert billed == pytest.approx(dict(expected))


def test_the_findings_tell_the_planted_story(views):
    findings = {
        workload: {(row["kind"], row["confidence"]) for row in rows}
        for workload, rows in views["findings"].items()
    }
    assert findings == {
        "catalog-sync": {("change_ttl", "firm")},
        "support-chat": {("move_volatile_value", "firm")},
        "contract-review": {("route_by_prefix", "firm")},
        "eval-runner": {("warm_before_fan_out", "firm")},
        "invoice-extraction": {("turn_on", "firm")},
        "faq-bot": {("log_cache_fields", "firm"), ("turn_on", "weak")},
        "release-notes": {("too_small", "firm")},
    }
