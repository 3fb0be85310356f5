"""Providers' usage reports. They are sums over many calls, so they are named and not counted."""

from typing import ClassVar, Literal

import msgspec
from msgspec import Raw

from ..reader import Reader, Skipped


class Sum(msgspec.Struct, gc=False):
    title: ClassVar[str]


class ClaudeBucket(Sum):
    title = "Claude usage report"
    starting_at: Raw
    ending_at: Raw


class ClaudeConsoleRow(Sum):
    title = "Claude usage report"
    usage_date_utc: Raw


class OpenAIBucket(Sum):
    title = "OpenAI usage report"
    results: list[Raw]
    start_time: Raw
    end_time: Raw


class OpenAIRow(Sum):
    title = "OpenAI usage report"
    num_model_requests: Raw


class CodexTurn(Sum):
    title = "`codex exec --json` total"
    type: Literal["turn.completed"]


class Metrics(Sum, rename="camel"):
    title = "OpenTelemetry metrics"
    resource_metrics: Raw


class UsageReportReader(Reader):
    name = "usage_report"
    layer = "provider"
    shapes = (ClaudeBucket, ClaudeConsoleRow, OpenAIBucket, OpenAIRow, CodexTurn, Metrics)

    def read(self, record: Sum) -> None:
        raise Skipped(f"{record.title}: aggregate sums, not calls. Give the per-request logs")
