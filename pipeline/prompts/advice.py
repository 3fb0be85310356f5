"""What to do about each invalidator, in the terms of the request's own API."""

from collections.abc import Sequence

from ..wording import say, sentences
from .blocks import BILLING
from .invalidators import NEGLIGIBLE_BYTES, Comparison, Invalidator
from .outline import Outline


def dialect(outline: Outline) -> tuple[str, str]:
    """Return how a request's API spells a marker, and where its response counts the reads."""
    body = outline.body
    openai_field = f"usage.{'input' if body.input else 'prompt'}_tokens_details.cached_tokens"
    if body.is_converse:
        return '{"cachePoint": {"type": "default"}}', "usage.cacheReadInputTokens"
    if body.contents:
        return "", "usageMetadata.cachedContentTokenCount"
    if outline.family == "implicit":
        return '"prompt_cache_breakpoint": {"mode": "explicit"}', openai_field
    if not outline.needs_marks:
        return "", openai_field
    return '"cache_control": {"type": "ephemeral"}', "usage.cache_read_input_tokens"


def advice_for(fault: Invalidator, outline: Outline, part: str) -> str:
    """Return a fault's `problem` or its `fix`."""
    at_fault = outline.blocks[fault.index : fault.index + 1]
    is_nonce = fault.difference and at_fault and at_fault[0].kind == BILLING
    section = "audit.attribution" if is_nonce else f"audit.{fault.kind}"
    if not outline.needs_marks and f"{section}.unmarked.{part}" in sentences():
        section += ".unmarked"
    return say(f"{section}.{part}", marker=dialect(outline)[0])


def corrected_order(comparison: Comparison, found: Sequence[Invalidator]) -> list[str]:
    """Return the parts of the later request from the most stable to the least, with markers."""
    later = comparison.later
    marker = "  <- marker" if later.needs_marks else ""
    tools, head, steps = later.tool_blocks, later.head_blocks, []
    if tools:
        keys = ", keys sorted" if any(fault.kind == "key_order" for fault in found) else ""
        steps.append(f"Tools, the same every time, sorted by name{keys}: {span(later, 0, tools)}")
    if head > tools:
        steps.append(f"Fixed instructions: {span(later, tools, head)}")
    if steps:
        steps[-1] += marker

    resent = [index for index in range(head, len(later.blocks)) if comparison.is_resent(index)]
    is_conversation = any(block.role == "assistant" for block in later.blocks)
    turn = head
    if resent and is_conversation:
        turn = resent[-1] + 1
        steps.append(f"Earlier turns, unchanged: {span(later, head, turn)}{marker}")
    elif sum(comparison.repeated_bytes[index] for index in resent) >= NEGLIGIBLE_BYTES:
        turn = resent[-1] + 1
        steps.append(f"Shared content: {span(later, resent[0], turn)}{marker}")

    moved = dict.fromkeys(
        say(key, path=fault.path)
        for fault in found
        if (key := f"audit.{fault.kind}.moved") in sentences() and (fault.value or not fault.note)
    )
    steps += moved
    if turn < len(later.blocks):
        ending = marker if is_conversation and not moved else ""
        steps.append(f"The new turn: {span(later, turn, len(later.blocks))}{ending}")
    return steps


def span(outline: Outline, start: int, stop: int) -> str:
    first, last = outline.blocks[start].path, outline.blocks[stop - 1].path
    tokens = outline.tokens(stop) - outline.tokens(start)
    return f"{first if first == last else f'{first} to {last}'} (about {tokens:,} tokens)"
