"""What to do about each invalidator, in the terms of the request's own API."""

from collections.abc import Sequence
from typing import NamedTuple

from .blocks import BILLING
from .invalidators import NEGLIGIBLE_BYTES, Comparison, Invalidator
from .outline import Outline


class Advice(NamedTuple):
    problem: str
    fix: str


MOVE_IT = "Move it after the last marker, into the newest user message."
ADVICE = {
    "timestamp": Advice("A date or time changes inside the cached prefix.", MOVE_IT),
    "random_id": Advice("A random id changes inside the cached prefix.", MOVE_IT),
    "tool_order": Advice("The same tools come in another order.", "Sort the tools by name."),
    "key_order": Advice(
        "The same JSON keys come in another order.",
        "Serialise with sorted keys, and store history as text, which keeps their order.",
    ),
    "tools": Advice(
        "The tool definitions change, which loses the whole cache.",
        "Send the same tools on every request.",
    ),
    "system": Advice(
        "The system prompt changes.",
        "Keep the fixed text in a marked block of its own, and put what varies after it.",
    ),
    "history": Advice(
        "An earlier turn was changed, added or removed.",
        "Only append: send earlier turns exactly as they were first sent.",
    ),
    "settings": Advice(
        "A setting that is part of the cache key changes.",
        "Keep it the same for the whole conversation.",
    ),
    "model": Advice("The model changes, and each has its own cache.", "Stay on one model."),
    "after_varying_content": Advice(
        "Varying content comes before the marker.",
        "Put what stays the same first, in a block of its own, and mark its end with {marker}.",
    ),
    "unmarked_content": Advice(
        "Repeated content lies past the last marker.", "Mark its end with {marker}."
    ),
    "beyond_lookback": Advice(
        "Too many blocks were added since the last marker.",
        "Keep a marker on the block that ended the previous request, as well as on the last.",
    ),
    "too_short": Advice(
        "The prefix is under the model's minimum, so it is silently not cached.",
        "Put more of the fixed content before the marker, or accept that it is not cached.",
    ),
    "not_enabled": Advice(
        "No marker asks for caching.", "Mark the end of the fixed content with {marker}."
    ),
}
# For models that cache with no marker, where the advice above speaks of one.
MOVE_IT_LAST = "Move it to the end of the newest user message."
UNMARKED_ADVICE = {
    "timestamp": (ADVICE["timestamp"].problem, MOVE_IT_LAST),
    "random_id": (ADVICE["random_id"].problem, MOVE_IT_LAST),
    "system": (ADVICE["system"].problem, "Move what varies after everything that is fixed."),
    "after_varying_content": (
        "Varying content comes before repeated content.",
        "Put what stays the same first.",
    ),
    "too_short": (
        ADVICE["too_short"].problem,
        "Put more of the fixed content first, or accept that it is not cached.",
    ),
}
ATTRIBUTION_ADVICE = Advice(
    "Claude Code's attribution header changes, and this endpoint takes it for prompt text.",
    "Set CLAUDE_CODE_ATTRIBUTION_HEADER=0.",
)
MOVED = {
    "timestamp": "The date or time",
    "random_id": "The random id",
    "system": "The varying text",
    "after_varying_content": "The varying text",
}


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


def advice_for(fault: Invalidator, outline: Outline) -> Advice:
    kind = fault.kind
    if fault.difference and [block.kind for block in outline.blocks[fault.index :][:1]] == [
        BILLING
    ]:
        return ATTRIBUTION_ADVICE
    problem, fix = ADVICE[kind]
    if outline.needs_marks:
        return Advice(problem, fix.format(marker=dialect(outline).marker))
    return Advice(*UNMARKED_ADVICE.get(kind, (problem, fix)))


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

    moved = [fault for fault in found if fault.kind in MOVED and (fault.value or not fault.note)]
    steps += dict.fromkeys(f"{MOVED[fault.kind]}, moved here from {fault.path}" for fault in moved)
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
