"""Finds, among requests of many applications, the earlier one that each should have matched."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from xxhash import xxh3_64_intdigest

from ..memo import Memo
from .blocks import sort_keys
from .differences import shared_start
from .invalidators import Comparison
from .masking import mask
from .outline import Outline

CANDIDATES = 200
END_BYTES = 200
# A block that was edited at one end keeps half of its weight.
RELATED_SHARE = 0.4


class Ends:
    """The two ends of some blocks, which survive most edits, each with its block's weight."""

    def __init__(self, texts: Iterable[tuple[bytes, int]]) -> None:
        self.weights = {
            xxh3_64_intdigest(end, side): weight
            for text, weight in texts
            for side, end in enumerate((text[:END_BYTES], text[-END_BYTES:]))
        }
        self.total = sum(self.weights.values())

    def shared_with(self, other: "Ends") -> int:
        return sum(map(self.weights.__getitem__, self.weights.keys() & other.weights.keys()))


# A log has few heads, so each is sketched once, and compared once with each other.
@lru_cache(maxsize=CANDIDATES)
def head_ends(contents: tuple[tuple[bytes, int], ...]) -> Ends:
    return Ends((mask(sort_keys(content))[1], weight) for content, weight in contents)


shared_head = lru_cache(maxsize=CANDIDATES**2)(Ends.shared_with)


class Sketch:
    """What is needed of a prompt to tell how much it has in common with another."""

    def __init__(self, outline: Outline) -> None:
        contents = [(block.content, block.weight) for block in outline.blocks]
        self.outline = outline
        self.head = head_ends(tuple(contents[: outline.head_blocks]))
        self.messages = Ends(contents[outline.head_blocks :])

    def likeness(self, earlier: "Sketch") -> int:
        """Return the weight that an earlier prompt shares with this one, or 0 if unrelated."""
        is_other_model = self.outline.rule.model != earlier.outline.rule.model
        # Applications may share a head across models. A conversation should stay on one.
        if is_other_model and not self.outline.continues(earlier.outline):
            return 0
        head = shared_head(self.head, earlier.head)
        shared = head + self.messages.shared_with(earlier.messages)
        is_related = (
            is_other_model
            or (head and head >= RELATED_SHARE * max(earlier.head.total, self.head.total))
            or shared >= RELATED_SHARE * (earlier.head.total + earlier.messages.total)
        )
        return shared if is_related else 0


def comparisons(outlines: Iterable[Outline]) -> Iterator[Comparison]:
    """Compare each request with the most alike before it, or if none are alike, with the last.

    A comparison is good until the next is asked for, when its request's entries are added.
    """
    recent: deque[Sketch] = deque(maxlen=CANDIDATES)
    entries: Memo[int, bool] = Memo(capacity=1_000_000)
    has_compared = False
    for outline in outlines:
        sketch = Sketch(outline)
        if earlier := most_alike(sketch, recent):
            has_compared = True
            yield Comparison(earlier, outline, entries)
        recent.append(sketch)
        for entry in outline.entries:
            entries.remember(entry, True, size=1)
    if len(recent) == 1:  # a lone request, as if it were sent twice
        yield Comparison(recent[0].outline, recent[0].outline, recent[0].outline.entries)
    elif not has_compared:
        for first, second in pairwise(sketch.outline for sketch in recent):
            yield Comparison(first, second, first.entries)


def most_alike(sketch: Sketch, recent: deque[Sketch]) -> Outline | None:
    likeness = {earlier.outline: sketch.likeness(earlier) for earlier in reversed(recent)}
    best = max(likeness.values(), default=0)
    ties = (outline for outline, weight in likeness.items() if weight and weight == best)
    hashes = sketch.outline.hashes
    return max(ties, key=lambda outline: shared_start(outline.hashes, hashes), default=None)
