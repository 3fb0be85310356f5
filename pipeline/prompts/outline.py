"""A prompt with its text, laid out for comparison with another."""

from collections import Counter
from functools import cached_property

from msgspec import Raw
from xxhash import xxh3_64_intdigest

from ..memo import Memo
from ..prices.rules import CacheRule
from .blocks import HEAD_ROLES, MESSAGES, SYSTEM, TOOLS, Block, blocks_of, hash_settings, split_list
from .body import ABSENT, Body, family_of
from .trail import Trail

# With no response there are no counts. Most text takes fewer bytes, so this errs on the low side.
BYTES_PER_TOKEN = 4

# Its capacity is in bytes of text.
located: Memo[tuple[int, str], list[Block]] = Memo(capacity=50_000_000)


class Outline:
    """One request: its blocks in the order in which the provider reads them, each with its path."""

    def __init__(self, name: str, body: Body, rule: CacheRule) -> None:
        self.name, self.body, self.rule = name, body, rule
        self.family = family = family_of(rule.model)
        self.start = Trail.start(rule.provider, family)
        # Each block is a position here, so that each can be pointed at.
        trail = Trail(self.start.unseen_kinds, run_kinds=()).extended(blocks_in(body))
        self.blocks, self.weights, self.traits = trail.blocks, trail.weights, trail.traits
        roles = [block.role for block in self.blocks]
        self.tool_blocks = roles.count(TOOLS)
        self.head_blocks = [*(role in HEAD_ROLES for role in roles), False].index(False)
        self.marks = trail.marks(body, family)
        # How many blocks are cached, or would be once markers were added.
        self.cached_blocks = max(self.marks) + 1 if self.marks else len(self.blocks)
        self.system_settings = body.system_settings(family, trail.traits)
        self.message_settings = body.message_settings(family, trail.traits)
        self.answer_digests = {block.digest for block in self.blocks if block.role == "assistant"}

    @cached_property
    def message_digests(self) -> Counter[bytes]:
        return Counter(block.digest for block in self.blocks[self.head_blocks :])

    def continues(self, earlier: "Outline") -> bool:
        """Tell whether this request sends most of an earlier one's conversation again."""
        if self.answer_digests.isdisjoint(earlier.answer_digests):
            return False
        was = earlier.message_digests
        return 2 * sum(was[digest] for digest in was.keys() & self.message_digests) >= was.total()

    @cached_property
    def needs_marks(self) -> bool:
        """Whether only marked prefixes are cached. For an unknown model, the body tells."""
        if self.rule.mechanism == "unknown":
            return bool(self.marks) or (self.rule.model is None and self.body.system is not ABSENT)
        return self.rule.mechanism in ("marked", "implicit")

    @cached_property
    def hashes(self) -> list[int]:
        """The identity, at this model, of the prompt up to each block."""
        hashes, chain = [], 0
        for blocks, settings in (
            (self.blocks[: self.tool_blocks], {"model": self.rule.model}),
            (self.blocks[self.tool_blocks : self.head_blocks], self.system_settings),
            (self.blocks[self.head_blocks :], self.message_settings),
        ):
            chain ^= hash_settings(settings)
            hashes += [chain := xxh3_64_intdigest(block.digest, chain) for block in blocks]
        return hashes

    @property
    def entries(self) -> set[int]:
        """The prefixes that this request asks to have cached."""
        return {self.hashes[index] for index in self.marks}

    def tokens(self, block_count: int) -> int:
        """Estimate the tokens in the first so many blocks."""
        return self.weights[block_count - 1] // BYTES_PER_TOKEN if block_count else 0

    def positions_between(self, first: int, last: int) -> int:
        """Return how many look-back positions lie after one block, up to and including another."""
        return len(self.start.extended(self.blocks[first + 1 : last + 1]).blocks)


def blocks_in(body: Body) -> list[Block]:
    (tools_path, tools), (system_path, system) = body.tool_list(), body.system_prompt()
    blocks = []
    for section, path, elements in (
        (TOOLS, tools_path, split_list(tools)),
        (SYSTEM, system_path, split_list(system)),
        (MESSAGES, *body.message_list()),
    ):
        is_lone_string = len(elements) == 1 and memoryview(elements[0])[0] == ord('"')
        for index, element in enumerate(elements):
            blocks += blocks_at(path if is_lone_string else f"{path}[{index}]", element, section)
    return blocks


def blocks_at(path: str, element: Raw, section: str) -> list[Block]:
    if (blocks := located.get(key := (xxh3_64_intdigest(element), path))) is None:
        blocks = located.remember(key, blocks_of(element, section), size=len(element) + 500)
        for block in blocks:
            block.path = path + block.path
    return blocks
