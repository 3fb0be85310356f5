"""What an application logs beside a response: its time, its labels and its request."""

from typing import Annotated, Any

import msgspec

from ...prompts import Body, from_block_hashes
from ...prompts.body import read_body
from ...schema import Request
from ..containers.syntax import NOT_JSON
from ..counts import Amount, Count
from ..ids import says_nothing
from ..labels import safe_label, tags_json
from ..models import tier_name
from ..times import Time
from .payloads import Response

BlockSize = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
DEFAULT_BLOCK_SIZE = 512
UUID_LENGTH = 36
# Any other `tier` is the application's own, such as a customer's plan.
BILLED_TIERS = {"standard", "default", "batch", "flex", "priority", "fast", "ultrafast"}


class Record(Response):
    """A response, or a wrapper around one."""

    timestamp: Time | None = None
    workload: str | None = None
    session_id: str | None = None
    request: Body | str | None = None
    request_id: str | None = None
    prefix_id: str | None = None
    prefix_tokens: Count | None = None
    deployment: str | None = None
    region: str | None = None
    latency_ms: Amount | None = None
    ttft_ms: Amount | None = None
    url: str | None = None
    app: str | None = None
    service: str | None = None
    agent_id: str | None = None
    account: str | None = None
    team: str | None = None
    tier: str | None = None
    tags: dict[str, Any] | list[Any] | None = None
    logged_usd: Amount | None = None
    block_hashes: list[int | str] | None = None
    block_size: BlockSize | None = None
    # Other names that need no mapping.
    started_at: Time | None = None
    ts: Time | None = None
    time: Time | None = None
    at_timestamp: Time | None = msgspec.field(default=None, name="@timestamp")
    model_id: str | None = None
    converse_model: str | None = msgspec.field(default=None, name="modelId")
    camel_session_id: str | None = msgspec.field(default=None, name="sessionId")
    # When a log shipper saw the line.
    container_time: Time | None = None


def label(row: Request, record: Record) -> None:
    """Copy a wrapper's labels to its row. They win over what the response echoes."""
    if workload := record.workload or record.app or record.service:
        row.workload = safe_label(workload)
    if session_id := record.session_id or record.camel_session_id:
        row.session_id = session_id
    if record.prefix_id:
        row.prefix_id = record.prefix_id
    if record.prefix_tokens is not None:
        row.prefix_tokens = record.prefix_tokens
    if record.deployment:
        row.deployment = safe_label(record.deployment)
    if record.region:
        row.region = record.region
    if record.latency_ms is not None:
        row.latency_ms = record.latency_ms
    if record.ttft_ms is not None:
        row.ttft_ms = record.ttft_ms
    if record.agent_id:
        row.agent_id = record.agent_id
    if record.account:
        row.account = safe_label(record.account)
    if record.user:
        row.user = safe_label(record.user)
    if record.team:
        row.team = safe_label(record.team)
    if record.tier and record.tier.lower() in BILLED_TIERS:
        row.tier = row.tier or tier_name(record.tier)
    if record.tags:
        row.tags = tags_json(record.tags)
    if record.logged_usd is not None:
        row.logged_usd = record.logged_usd
    if record.block_hashes:
        block_size = record.block_size or DEFAULT_BLOCK_SIZE
        row.prompt = from_block_hashes(record.block_hashes, block_size, row.prompt_tokens)


def takes_wrapper_id(row: Request, wrapper_id: str) -> bool:
    """Tell whether a call is better known by its wrapper's id than by its response's.

    A wrapper's id may span several calls. But Bedrock's own log knows a message by AWS's id.
    """
    if row.request_id is None:
        return not says_nothing(wrapper_id)
    return row.request_id.startswith("msg_bdrk_") and len(wrapper_id) == UUID_LENGTH


def requested_model(request: Body | str) -> str | None:
    try:
        return read_body(request).model_name()
    except NOT_JSON:
        return None
