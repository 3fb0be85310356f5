"""What to do about each invalidator, in the terms of the request's own API."""

from collections.abc import Sequence
from typing import NamedTuple

from ..wording import say, sentences
from .blocks import BILLING
from .invalidators import NEGLIGIBLE_BYTES, Comparison, Invalidator
from .outline import Outline


class Dialect(NamedTuple):
    marker: str
    read_field: str


def dialect(outline: Outline) -> Dialect:
    body = outline.body
    details = "input_tokens_details" if body.input else "prompt_tokens_details"
    openai_field = f"usage.{details}.cached_tokens"
    if body.is_converse:
        return Dialect('{"cachePoint": {"type": "default"}}', "usage.cacheReadInputTokens")
    if body.contents:
        return Dialect("", "usageMetadata.cachedContentTokenCount")
    if outline.family == "implicit":
        return Dialect('"prompt_cache_breakpoint": {"mode": "explicit"}', openai_field)
    if not outline.needs_marks:
        return Dialect("", openai_field)
    return Dialect('"cache_control": {"type": "ephemeral"}', "usage.cache_read_input_tokens")


def advice_for(fault: Invalidator, outline: Outline, part: str) -> str:
    """Return a fault's `problem` or its `fix`."""
    at_fault = outline.blocks[fault.index : fault.index + 1]
    is_nonce = fault.difference and at_fault and at_fault[0].kind == BILLING
    section = "audit.attribution" if is_nonce else f"audit.{fault.kind}"
    if not outline.needs_marks and f"{section}.unmarked.{part}" in sentences():
        section += ".unmarked"
    return say(f"{section}.{part}", marker=dialect(outline).marker)


def corrected_order(comparison: Comparison, found: Sequence[Invalidator]) -> list[str]:
    """Return the parts of the later request from the most stable to the least, with markers."""
    later = comparison.later
    marker = "  <- marker" if later.needs_marks else ""
    steps = head_steps(later, any(fault.kind == "key_order" for fault in found))
    if steps:
        steps[-1] += marker

    messages = range(later.head_blocks, len(later.blocks))
    resent = [index for index in messages if comparison.is_resent(index)]
    is_conversation = any(block.role == "assistant" for block in later.blocks)
    turn = later.head_blocks
    if resent and is_conversation:
        turn = resent[-1] + 1
        steps.append(f"Earlier turns, unchanged: {span(later, later.head_blocks, turn)}{marker}")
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


def head_steps(outline: Outline, needs_sorted_keys: bool) -> list[str]:
    tools, head = outline.tool_blocks, outline.head_blocks
    steps = []
    if tools:
        order = "sorted by name, keys sorted" if needs_sorted_keys else "sorted by name"
        steps.append(f"Tools, the same every time, {order}: {span(outline, 0, tools)}")
    if head > tools:
        steps.append(f"Fixed instructions: {span(outline, tools, head)}")
    return steps


def span(outline: Outline, start: int, stop: int) -> str:
    first, last = outline.blocks[start].path, outline.blocks[stop - 1].path
    tokens = outline.tokens(stop) - outline.tokens(start)
    return f"{first if first == last else f'{first} to {last}'} (about {tokens:,} tokens)"
