"""What keeps a request from reading the part of its prompt that an earlier one also sent.

A difference is no fault in itself: a new question after a marked system prompt is how caching is
meant to work. It is one when content that is sent again cannot be read because of it.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from .blocks import SYSTEM, TOOLS
from .differences import differences, shared_start
from .excerpts import Difference, common_prefix
from .masking import present_time
from .outline import BYTES_PER_TOKEN, Outline

VOLATILE_KINDS = ("timestamp", "random_id")
ORDER_KINDS = ("tool_order", "key_order")
# Less than this is within a provider's rounding.
NEGLIGIBLE_TOKENS = 128
NEGLIGIBLE_BYTES = NEGLIGIBLE_TOKENS * BYTES_PER_TOKEN


@dataclass(frozen=True)
class Invalidator:
    """One fault, where it is, and the difference or the figures that show it."""

    kind: str
    path: str
    index: int
    difference: Difference | None = None
    note: str = ""
    value: str = ""  # the time or id at fault


@dataclass
class Comparison:
    """A request beside the earlier one that is most like it."""

    earlier: Outline
    later: Outline
    entries: Container[int]  # the prefixes that any earlier request marked

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.earlier, self.later)

    @cached_property
    def shared_blocks(self) -> int:
        return shared_start(self.earlier.hashes, self.later.hashes)

    @cached_property
    def entry_blocks(self) -> int:
        """The length of the longest cached prefix of the later request."""
        later = self.later
        if not later.needs_marks or not later.marks:
            return self.shared_blocks
        hashes = later.hashes[: later.cached_blocks]
        return max((n for n, prefix in enumerate(hashes, 1) if prefix in self.entries), default=0)

    @cached_property
    def is_continuation(self) -> bool:
        return self.later.continues(self.earlier)

    @cached_property
    def repeated_bytes(self) -> list[int]:
        """How much of each block the earlier request also sent: all, or its unchanged ends."""
        was, now = self.earlier.blocks, self.later.blocks
        sent = {block.digest for block in was}
        shift = self.earlier.head_blocks - self.later.head_blocks
        sizes = []
        for index, block in enumerate(now):
            counterpart = index + shift if index >= self.later.head_blocks else index
            if block.digest in sent:
                sizes.append(block.weight)
            elif counterpart < len(was):
                sizes.append(self.unchanged_bytes(was[counterpart].content, block.content))
            else:
                sizes.append(0)
        return sizes

    def unchanged_bytes(self, before: bytes, after: bytes) -> int:
        start = common_prefix(before, after)
        end = common_prefix(before[start:][::-1], after[start:][::-1])
        # A model that needs no marker reads the start of a changed block anyway.
        return start + end if self.later.needs_marks else end

    def is_resent(self, index: int) -> bool:
        size = self.repeated_bytes[index]
        return size == self.later.blocks[index].weight or size >= NEGLIGIBLE_BYTES

    def is_harmful(self, difference: Difference) -> bool:
        later, index = self.later, difference.index
        if difference.kind == "model":
            return True
        if index >= later.cached_blocks or index < self.entry_blocks:
            return False
        loses_repeats = sum(self.repeated_bytes[index : later.cached_blocks]) >= NEGLIGIBLE_BYTES
        if difference.kind in ORDER_KINDS:
            return True
        if difference.kind == "settings":
            return loses_repeats or self.is_continuation
        if difference.kind in (TOOLS, SYSTEM) or index < later.head_blocks:
            is_all_lost = self.entry_blocks == 0
            is_volatile = difference.kind in VOLATILE_KINDS
            return is_volatile or is_all_lost or loses_repeats or self.is_continuation
        if self.is_continuation:
            # A changed last turn is a retry or an edit, unless the conversation goes on from it.
            is_last_turn = index >= len(later.blocks) - 1
            return loses_repeats or not is_last_turn
        is_restamped = difference.kind in VOLATILE_KINDS and self.grows_past(index)
        return later.blocks[index].role != "assistant" and (loses_repeats or is_restamped)

    def grows_past(self, index: int) -> bool:
        return len(self.later.blocks) > len(self.earlier.blocks) > index


def invalidators(comparison: Comparison) -> list[Invalidator]:
    """Return all the faults of the later request, so that one round of fixes is enough."""
    found = list(changed_content(comparison))
    stamped = {fault.index for fault in found if fault.kind == "timestamp"}
    found += [fault for fault in clocks_in_head(comparison.later) if fault.index not in stamped]
    return found + list(misplaced_markers(comparison, is_changed=bool(found)))


def clocks_in_head(outline: Outline) -> Iterator[Invalidator]:
    """Yield the times that will change, though two bodies made in one minute share them."""
    for index in range(outline.tool_blocks, min(outline.head_blocks, outline.cached_blocks)):
        block = outline.blocks[index]
        if time := present_time(block.content):
            yield Invalidator("timestamp", block.path, index, note=f"It reads {time}.", value=time)


def changed_content(comparison: Comparison) -> Iterator[Invalidator]:
    for difference in comparison.differences:
        kind, path, index = difference.kind, difference.path, difference.index
        if kind == "history" and not comparison.is_continuation:
            kind = "after_varying_content"
        if comparison.is_harmful(difference):
            yield Invalidator(kind, path, index, difference, value=difference.value)
        # Past an edited message, the blocks no longer line up.
        if difference.kind == "history":
            return


def misplaced_markers(comparison: Comparison, is_changed: bool) -> Iterator[Invalidator]:
    later, shared, entry = comparison.later, comparison.shared_blocks, comparison.entry_blocks
    yield from too_short(comparison, is_changed)
    if not later.needs_marks or later.tokens(len(later.blocks)) < later.rule.min_tokens:
        return
    if not later.marks:
        index = max(later.head_blocks if is_changed else shared, 1) - 1
        yield Invalidator("not_enabled", later.blocks[index].path, index)
        return

    next_mark = min(index for index in later.marks if index >= entry - 1)
    distance = later.positions_between(entry - 1, next_mark)
    if entry and distance >= later.rule.lookback_blocks:
        note = (
            f"It is {distance} positions past the entry at {later.blocks[entry - 1].path}, "
            f"and a marker looks back over {later.rule.lookback_blocks}, itself included."
        )
        yield Invalidator("beyond_lookback", later.blocks[next_mark].path, next_mark, note=note)

    unread = later.tokens(shared) - later.tokens(entry)
    if is_changed or shared == 0 or shared - 1 in later.marks:
        return
    if later.tokens(shared) < later.rule.min_tokens:
        return
    note = f"About {unread:,} tokens up to here are sent again, but no marker lets them be read."
    path = later.blocks[shared - 1].path
    if later.cached_blocks > shared and unread >= NEGLIGIBLE_TOKENS and comparison.differences:
        yield Invalidator("after_varying_content", path, shared, comparison.differences[0], note)
    elif later.cached_blocks < shared and unread >= max(later.rule.min_tokens, NEGLIGIBLE_TOKENS):
        yield Invalidator("unmarked_content", path, shared, note=note)


def too_short(comparison: Comparison, is_changed: bool) -> Iterator[Invalidator]:
    later = comparison.later
    # A conversation that outgrows the minimum is cached from then on.
    is_whole = is_changed or not comparison.differences or not comparison.entry_blocks
    blocks = later.cached_blocks if is_whole else comparison.entry_blocks
    if not is_whole and later.tokens(comparison.shared_blocks) >= later.rule.min_tokens:
        return
    if (tokens := later.tokens(blocks)) < later.rule.min_tokens:
        note = (
            f"The prefix up to here is about {tokens:,} tokens, and "
            f"{later.rule.model or 'the model'} caches nothing under {later.rule.min_tokens:,}."
        )
        yield Invalidator("too_short", later.blocks[blocks - 1].path, blocks - 1, note=note)
