"""Files that lie among logs and hold no calls of their own."""

import re

from ..paths import members

AGENT_METADATA = re.compile(r"[/\\](?:agent-[\w-]+\.meta|sessions-index)\.json$").search
BODY_NAME = re.compile(r"[/\\]data[/\\].*_(?:in|out)put\.json(?:\.gz)?$").search
AWS_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}[^/\\]*$").search
# What only Bedrock puts in a response, or a request has and a log does not.
BEDROCK_SIGN = re.compile(rb'"(?:msg_bdrk_|stopReason"|messageStart"|anthropic_version")').search
STREAM_START = re.compile(rb'"(?:message_start|messageStart|chat\.completion\.chunk)"').search
LOG_KEYS = {"schemaType", "timestamp", "ResponseMetadata", "response", "recordId", "custom_id"}


def companion_by_name(source: str) -> str | None:
    if source.endswith("amazon-bedrock-logs-permission-check"):
        return "Bedrock permission check"
    if source.endswith((".meta.json", "sessions-index.json")) and AGENT_METADATA(source):
        return "Claude Code metadata"
    return None


def is_body_file(source: str, first: bytes, has_more: bool) -> bool:
    """Tell a body that an invocation log points to: one bare request, response or stream."""
    if "put.json" not in source or not BODY_NAME(source):
        return False
    keys = members(first).keys()
    if LOG_KEYS & keys or (has_more and not STREAM_START(first)):
        return False
    is_request = "messages" in keys and "usage" not in keys
    return bool(is_request or AWS_ID(source) or BEDROCK_SIGN(first))
