"""Gemini's `usageMetadata`. The input count holds the cache; the output leaves out thoughts."""

from ...schema import Request
from ..counts import inclusive
from ..models import tier_name
from .payloads import GeminiUsage


def gemini_counts(usage: GeminiUsage) -> Request:
    read = usage.cached_content_token_count
    if read is None and usage.total_token_count is not None:
        # Gemini leaves out counters that are zero.
        read = 0
    row = inclusive(
        (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
        read,
        None if read is None else 0,
        (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
    )
    for part in usage.prompt_tokens_details or ():
        if part.modality == "AUDIO":
            row.audio_input_tokens = part.token_count
    if tier := usage.service_tier or usage.traffic_type:
        row.tier = tier_name(tier)
    return row
