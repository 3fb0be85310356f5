"""Reports and merged days where both the logs and the store are on S3."""

import gzip
import json
import shutil

import pytest

from tests.bills import provider_reports as reports
from tests.bills.month import list_usd, record, simulate, sums
from tests.store.test_s3 import bucket, running_server, server, upload  # noqa: F401

CALLS = simulate(days=2, per_day=5)


def invocation(call):
    tokens = call["tokens"]
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": f"{call['day']}T{call['time']}",
        "requestId": f"bedrock-{call['id']}",
        "modelId": f"global.anthropic.{call['model']}-v1:0",
        "input": {
            "inputTokenCount": tokens["uncached"],
            "cacheReadInputTokenCount": tokens["read"],
            "cacheWriteInputTokenCount": tokens["write_5m"] + tokens["write_1h"],
        },
        "output": {"outputTokenCount": tokens["output"]},
    }


def test_a_delivery_matches_the_logs_of_two_layers(cli, query, bucket, upload, tmp_path):  # noqa: F811
    upload("in/app.json", json.dumps([record(call, on_bedrock=True) for call in CALLS]))
    upload("in/bedrock.json", json.dumps(list(map(invocation, CALLS))))
    rows = reports.cur(sums(CALLS))
    store = ("--store", f"{bucket}/store")
    for number, part in enumerate((rows[:7], rows[7:]), 1):
        name = f"in/data/BILLING_PERIOD=2026-12/cur-0000{number}.csv.gz"
        upload(name, gzip.compress(reports.as_csv(part).encode()))
        cli("ingest", f"{bucket}/in", *store)
    usd = pytest.approx(list_usd(CALLS))
    for _ in ("this machine", "another"):
        found = query("select computed_usd, billed_usd from invoices", *store)
        assert found == [{"computed_usd": usd, "billed_usd": usd}]
        shutil.rmtree(tmp_path / "cache")
