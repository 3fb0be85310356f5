"""Langfuse observations. The parts of `usageDetails` are meant not to overlap."""

from typing import Any, Literal

from ..counts import Amount, Count, exclusive, first_known, flag, inclusive, split_writes
from ..labels import safe_label, tags_json
from ..models import name_model
from ..reader import Reader, Skipped, Unreadable
from ..times import Time, elapsed_ms, set_start
from .payloads import CamelPart

READS = ("cache_read_input_tokens", "input_cached_tokens", "input_cache_read")
WRITES = ("cache_creation_input_tokens", "input_cache_creation", "input_cache_write_tokens")


class Observation(CamelPart):
    type: Literal[
        "GENERATION",
        "SPAN",
        "EVENT",
        "AGENT",
        "TOOL",
        "CHAIN",
        "RETRIEVER",
        "EVALUATOR",
        "EMBEDDING",
        "GUARDRAIL",
    ]
    start_time: Time
    id: str | None = None
    name: str | None = None
    end_time: Time | None = None
    model: str | None = None
    provided_model_name: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    trace_name: str | None = None
    tags: list[Any] | None = None
    level: str | None = None
    time_to_first_token: Amount | None = None
    total_cost: Amount | None = None
    usage_details: dict[str, Count] | None = None


class LangfuseReader(Reader):
    name = "langfuse"
    layer = "trace"
    shapes = (Observation,)

    def read(self, record: Observation) -> None:
        if record.type != "GENERATION":
            raise Skipped("not a text generation call")
        usage = record.usage_details or {}
        uncached = first_known(usage.get("input"), usage.get("input_tokens"))
        if uncached is None:
            if record.level == "ERROR":
                raise Skipped("failed call")
            raise Unreadable("the generation has no input count in usageDetails")
        read = first_known(*map(usage.get, READS))
        short, long = usage.get("input_cache_creation_5m"), usage.get("input_cache_creation_1h")
        write = first_known(*map(usage.get, WRITES))
        if short is not None or long is not None:
            write = max(write or 0, (short or 0) + (long or 0))
        output = sum(count for name, count in usage.items() if name.startswith("output"))
        if write and write <= uncached and (record.name or "").startswith("litellm"):
            row = inclusive(uncached + (read or 0), read, write, output)
            flag(row, "LiteLLM's callback leaves cache writes in the input count: taken out")
        else:
            row = exclusive(uncached, read, write, output)
        split_writes(row, ttl_5m=short, ttl_1h=long)
        name_model(row, record.model or record.provided_model_name)
        set_start(row, record.start_time)
        row.request_id = record.id
        row.latency_ms = elapsed_ms(row, record.end_time)
        row.ttft_ms = record.time_to_first_token and record.time_to_first_token * 1000
        row.logged_usd = record.total_cost
        row.workload = record.trace_name and safe_label(record.trace_name)
        row.session_id = record.session_id
        row.user = record.user_id and safe_label(record.user_id)
        row.tags = tags_json(record.tags or [])
        self.add(row)
