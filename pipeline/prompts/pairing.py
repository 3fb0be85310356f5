"""Finds, among requests of many applications, the earlier one that each should have matched."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from .differences import shared_start
from .heads import sort_keys
from .invalidators import Comparison
from .masking import mask
from .memo import Memo
from .outline import Outline

CANDIDATES = 200
END_BYTES = 200
# A block that was edited at one end keeps half of its weight.
RELATED_SHARE = 0.4


@dataclass
class Sketch:
    """A prompt as the two ends of each block, which survive most edits, with their weights."""

    outline: Outline
    head: dict[bytes, int]
    messages: dict[bytes, int]

    @classmethod
    def of(cls, outline: Outline) -> "Sketch":
        sketch = cls(outline, {}, {})
        for index, block in enumerate(outline.blocks):
            is_head = index < outline.head_blocks
            text = mask(sort_keys(block.content))[1] if is_head else block.content
            ends = sketch.head if is_head else sketch.messages
            ends[b"<" + text[:END_BYTES]] = ends[text[-END_BYTES:] + b">"] = block.weight
        return sketch

    def likeness(self, earlier: "Sketch") -> int:
        """Return the weight that an earlier prompt shares with this one, or 0 if unrelated."""
        head = sum(self.head[end] for end in self.head.keys() & earlier.head.keys())
        messages = sum(self.messages[end] for end in self.messages.keys() & earlier.messages.keys())
        if self.outline.rule.model != earlier.outline.rule.model:
            # Applications may share a head across models. A conversation should stay on one.
            is_same_conversation = Comparison(earlier.outline, self.outline, ()).is_continuation
            return head + messages if is_same_conversation else 0
        head_weight = sum(earlier.head.values())
        if head and head >= RELATED_SHARE * max(head_weight, sum(self.head.values())):
            return head + messages
        whole_weight = head_weight + sum(earlier.messages.values())
        return head + messages if head + messages >= RELATED_SHARE * whole_weight else 0


def comparisons(outlines: Iterable[Outline]) -> Iterator[Comparison]:
    """Compare each request with the most alike before it, or if none are alike, with the last.

    A comparison is good until the next is asked for, when its request's entries are added.
    """
    recent: deque[Sketch] = deque(maxlen=CANDIDATES)
    entries: Memo[int, bool] = Memo(capacity=1_000_000)
    has_compared = False
    for outline in outlines:
        sketch = Sketch.of(outline)
        if earlier := most_alike(sketch, recent):
            has_compared = True
            yield Comparison(earlier, outline, entries)
        recent.append(sketch)
        for entry in outline.entries:
            entries.remember(entry, True, size=1)
    if not has_compared:
        for first, second in pairwise(sketch.outline for sketch in recent):
            yield Comparison(first, second, first.entries)


def most_alike(sketch: Sketch, recent: deque[Sketch]) -> Outline | None:
    related = [
        (likeness, earlier.outline)
        for earlier in reversed(recent)
        if (likeness := sketch.likeness(earlier))
    ]
    if not related:
        return None
    best = max(likeness for likeness, _ in related)
    return max(
        (outline for likeness, outline in related if likeness == best),
        key=lambda outline: shared_start(outline.hashes, sketch.outline.hashes),
    )
