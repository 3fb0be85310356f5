"""The Claude API's messages, wherever they are served. The input count leaves out the cache."""

from ...schema import Request
from ..counts import NO_INPUT_COUNT, exclusive, split_writes
from ..faults import Unrecognised
from ..models import name_model, tier_name
from .payloads import ClaudeUsage, Diagnostics

# Iterations that are billed on top of the message's own counts.
EXTRA_ITERATIONS = {"compaction": "compaction", "advisor_message": "advisor"}
NO_GEO = {None, "not_available", ""}
# What an extra iteration has in common with its message.
SHARED_COLUMNS = (
    *("started_at", "workload", "session_id", "account", "deployment", "region", "geo", "user"),
    *("team", "tags", "client_version", "format", "is_replay"),
)


def claude_counts(usage: ClaudeUsage) -> Request:
    if usage.input_tokens is None:
        raise Unrecognised(NO_INPUT_COUNT)
    written = usage.cache_creation_input_tokens
    by_ttl = usage.cache_creation
    if by_ttl is not None:
        short, long = by_ttl.ephemeral_5m_input_tokens, by_ttl.ephemeral_1h_input_tokens
        stated = (short or 0) + (long or 0)
        if written is None and (short is not None or long is not None):
            written = stated
    row = exclusive(usage.input_tokens, usage.cache_read_input_tokens, written, usage.output_tokens)
    if by_ttl is not None:
        if stated == written:
            row.write_5m_tokens, row.write_1h_tokens = short, long
        else:
            split_writes(row, ttl_5m=short, ttl_1h=long)
    note_service(row, usage)
    if usage.iterations and len(usage.iterations) > 1:
        row.context_tokens = last_pass_tokens(usage)
    return row


def note_service(row: Request, usage: ClaudeUsage) -> None:
    """Take what changes the price: the tier that was served, the geography and searches."""
    if usage.speed == "fast":
        row.tier = "fast"
    elif usage.service_tier:
        row.tier = tier_name(usage.service_tier)
    if usage.inference_geo not in NO_GEO:
        row.geo = usage.inference_geo
    if usage.server_tool_use:
        row.web_searches = usage.server_tool_use.web_search_requests or None


def last_pass_tokens(usage: ClaudeUsage) -> int | None:
    """Return the size of the prompt, where the message's counts add up several passes."""
    passes = [each for each in usage.iterations or () if each.type not in EXTRA_ITERATIONS]
    if len(passes) < 2 or passes[-1].type != "message" or passes[-1].input_tokens is None:
        return None
    return claude_counts(passes[-1]).prompt_tokens


def provider_of(message_id: str | None) -> str | None:
    """Return the cloud that served a message, if its id shows one."""
    if message_id is None:
        return None
    if "msg_bdrk_" in message_id:
        return "bedrock"
    return "google" if "msg_vrtx_" in message_id else None


def note_miss(row: Request, diagnostics: Diagnostics) -> None:
    if reason := diagnostics.cache_miss_reason:
        row.miss_reason = reason.type
        row.missed_tokens = reason.cache_missed_input_tokens


def extra_calls(usage: ClaudeUsage, message: Request) -> list[Request]:
    """Return a row for each compaction or advisor call made within a message that has its id."""
    rows = []
    for number, iteration in enumerate(usage.iterations or (), 1):
        if iteration.type not in EXTRA_ITERATIONS or iteration.input_tokens is None:
            continue
        kind = EXTRA_ITERATIONS[iteration.type]
        row = claude_counts(iteration)
        for name in SHARED_COLUMNS:
            setattr(row, name, getattr(message, name))
        name_model(row, iteration.model or message.model_id or message.model, message.provider)
        # Fast mode is a setting of the main model.
        is_own_speed = message.tier == "fast" and row.model != message.model
        row.tier = None if is_own_speed else message.tier
        row.request_id = f"{message.request_id}:{kind}-{number}"
        row.agent_id = f"{message.agent_id}:{kind}" if message.agent_id else kind
        rows.append(row)
    return rows
