"""Counts under names that are no provider's: those of our own columns, or of a client library."""

from ...schema import Request
from ..counts import NO_INPUT_COUNT, exclusive, first_known, flag, inclusive, split_writes
from ..faults import Unrecognised
from .openai import inclusive_counts
from .payloads import Usage


def home_made_counts(usage: Usage) -> Request:
    """Read a usage with cache counts under the names of our columns."""
    by_ttl = {
        "ttl_5m": usage.write_5m_tokens,
        "ttl_1h": usage.write_1h_tokens,
        "ttl_30m": usage.write_30m_tokens,
        "ttl_12h": usage.write_12h_tokens,
    }
    stated = [count for count in by_ttl.values() if count is not None]
    usage.cache_write_tokens = write = first_known(
        usage.cache_write_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_creation_tokens,
        sum(stated) if stated else None,
    )
    read = first_known(usage.cache_read_tokens, usage.cache_read_input_tokens, usage.cached_tokens)
    output = first_known(usage.output_tokens, usage.completion_tokens, usage.converse_output)
    unstated = first_known(usage.input_tokens, usage.converse_input)
    if usage.uncached_tokens is not None:
        row = exclusive(usage.uncached_tokens, read, write, output)
    elif usage.prompt_tokens is not None:
        row = inclusive_counts(usage, usage.prompt_tokens, output)
    elif unstated is None:
        raise Unrecognised(NO_INPUT_COUNT)
    elif not 0 < (read or 0) + (write or 0) <= unstated:
        row = exclusive(unstated, read, write, output)
    elif usage.total_tokens == unstated + (output or 0):
        row = inclusive(unstated, read, write, output)
    else:
        row = exclusive(unstated, read, write, output)
        flag(row, "input_tokens read as uncached: if it holds the cache, map it to prompt_tokens")
    if stated:
        split_writes(row, **by_ttl)
    return row


def sdk_counts(usage: Usage, input_tokens: int, model: str | None) -> Request:
    """Read the AI SDK's usage. Before it had details, it kept each provider's convention."""
    output = usage.converse_output
    if details := usage.sdk_details:
        read, write = details.cache_read_tokens, details.cache_write_tokens
        return inclusive(input_tokens, read, write, output)
    is_exclusive = "claude" in (model or "") or (usage.sdk_read or 0) > input_tokens
    return (exclusive if is_exclusive else inclusive)(input_tokens, usage.sdk_read, None, output)
