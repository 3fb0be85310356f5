"""OpenAI's Chat Completions and Responses, and their imitators. The input count holds the cache."""

from msgspec.structs import astuple

from ...schema import Request
from ..counts import exclusive, flag, inclusive, split_writes
from ..labels import safe_label
from ..models import tier_name
from .claude import note_service
from .payloads import Details, Named, Response, Usage

NO_DETAILS = Details()
TTL_SECONDS = {"30m": 1800, "12h": 43_200}


def inclusive_counts(usage: Usage, prompt: int, output: int | None) -> Request:
    """Read the cache counts beside an input count that holds them, under any vendor's names."""
    details = usage.prompt_tokens_details or usage.input_tokens_details or usage.input_token_details
    details = details or NO_DETAILS
    read, write = cache_counts(usage, details)
    by_ttl = details.cache_write_tokens_details or details.cache_creation_token_details
    by_ttl = by_ttl or usage.cache_creation
    if by_ttl and write is None:
        write = sum(filter(None, astuple(by_ttl))) or None
    cached = (read or 0) + (write or 0)
    if cached and details.text_tokens == prompt - 2 * cached and is_claudes(usage):
        row = inclusive(prompt - cached, read, write, output)
        flag(row, "the gateway's input count held the cache twice: taken out once")
    elif write and leaves_out_writes(usage, details, prompt, read or 0, write):
        row = exclusive(prompt - (read or 0), read, write, output)
        flag(row, "the gateway's input count left out cache writes: added")
    else:
        row = inclusive(prompt, read, write, output)
    if by_ttl:
        split_writes(
            row,
            ttl_5m=by_ttl.ephemeral_5m_input_tokens,
            ttl_1h=by_ttl.ephemeral_1h_input_tokens,
            ttl_30m=by_ttl.ephemeral_30m_input_tokens or by_ttl.ttl_30m_tokens,
            ttl_12h=by_ttl.ephemeral_12h_input_tokens or by_ttl.ttl_12h_tokens,
        )
    row.audio_input_tokens = details.audio_tokens or None
    if usage.completion_tokens_details:
        row.audio_output_tokens = usage.completion_tokens_details.audio_tokens or None
    note_service(row, usage)
    row.logged_usd = usage.cost
    return row


def cache_counts(usage: Usage, details: Details) -> tuple[int | None, int | None]:
    """Return reads and writes. Gateways give both names, and may leave one of them at zero."""
    reads = (
        usage.cache_read_tokens,
        usage.cache_read_input_tokens,
        details.cached_tokens,
        usage.prompt_cache_hit_tokens,
        usage.num_cached_tokens,
        usage.cached_tokens,
        usage.cached_input_tokens,
        details.cache_read,
    )
    writes = (
        usage.cache_write_tokens,
        usage.cache_creation_input_tokens,
        details.cache_write_tokens,
        details.cache_creation_tokens,
        usage.cache_creation_tokens,
        usage.cache_write_input_tokens,
        details.cache_creation,
    )
    return first_above_zero(reads), first_above_zero(writes)


def first_above_zero(counts: tuple[int | None, ...]) -> int | None:
    for count in counts:
        if count:
            return count
    return 0 if 0 in counts else None


def is_claudes(usage: Usage) -> bool:
    return usage.cache_creation_input_tokens is not None


def leaves_out_writes(usage: Usage, details: Details, prompt: int, read: int, write: int) -> bool:
    """Tell whether this is older LiteLLM's count for Claude, which held reads and no writes."""
    if not is_claudes(usage) or read > prompt:
        return False
    return (
        read + write > prompt
        or usage.total_tokens == prompt + (usage.completion_tokens or 0) + write
        or (details.text_tokens == prompt - read and details.cache_creation_tokens is None)
    )


def describe_response(row: Request, response: Response) -> None:
    """Take what a response echoes of its request, and its account of a miss."""
    if response.service_tier:
        row.tier = tier_name(response.service_tier)
    if response.user:
        row.user = safe_label(response.user)
    row.prefix_id = response.prompt_cache_key or None
    if conversation := response.conversation:
        row.session_id = conversation.id if isinstance(conversation, Named) else conversation
    if response.prompt_cache_options:
        row.marker_ttl_seconds = TTL_SECONDS.get(response.prompt_cache_options.ttl or "")
    if diagnostics := response.prompt_cache_diagnostics:
        row.miss_reason = diagnostics.reason
        row.missed_tokens = diagnostics.cache_missed_tokens
