"""A prompt with its text, laid out for comparison with another."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from xxhash import xxh3_64_intdigest

from ..prices.rules import CacheRule
from .blocks import (
    CITATIONS,
    HEAD_ROLES,
    IMAGE,
    MESSAGES,
    SYSTEM,
    TOOLS,
    Block,
    blocks_of,
    hash_settings,
    split_list,
)
from .body import ABSENT, Body, Family, family_of
from .trail import Trail

# With no response there are no counts. Most text takes fewer bytes, so this errs on the low side.
BYTES_PER_TOKEN = 4


@dataclass(eq=False)
class Outline:
    """One request: its blocks in the order in which the provider reads them, each with its path."""

    name: str
    body: Body
    rule: CacheRule

    @cached_property
    def family(self) -> Family:
        return family_of(self.rule.model)

    @cached_property
    def trail(self) -> Trail:
        tools_path, tools = self.body.tool_list()
        system_path, system = self.body.system_prompt()
        blocks = []
        for section, path, elements in (
            (TOOLS, tools_path, split_list(tools)),
            (SYSTEM, system_path, split_list(system)),
            (MESSAGES, *self.body.message_list()),
        ):
            for index, element in enumerate(elements):
                is_lone_string = bytes(memoryview(element)[:1]) == b'"' and len(elements) == 1
                for block in blocks_of(element, section):
                    block.path = path if is_lone_string else f"{path}[{index}]{block.path}"
                    blocks.append(block)
        # Each block is a position here, so that each can be pointed at.
        return Trail(Trail.start(self.rule.provider, self.family).unseen_kinds, ()).extended(blocks)

    @property
    def blocks(self) -> list[Block]:
        return self.trail.blocks

    @cached_property
    def tool_blocks(self) -> int:
        return sum(block.role == TOOLS for block in self.blocks)

    @cached_property
    def head_blocks(self) -> int:
        return len(list(takewhile(lambda block: block.role in HEAD_ROLES, self.blocks)))

    @cached_property
    def message_digests(self) -> Counter[bytes]:
        return Counter(block.digest for block in self.blocks[self.head_blocks :])

    @cached_property
    def answer_digests(self) -> set[bytes]:
        return {block.digest for block in self.blocks if block.role == "assistant"}

    def continues(self, earlier: "Outline") -> bool:
        """Tell whether this request sends most of an earlier one's conversation again."""
        if self.answer_digests.isdisjoint(earlier.answer_digests):
            return False
        was = earlier.message_digests
        return 2 * sum(was[digest] for digest in was.keys() & self.message_digests) >= was.total()

    @cached_property
    def marks(self) -> dict[int, int]:
        return self.trail.marks(self.body, self.family)

    @cached_property
    def needs_marks(self) -> bool:
        """Whether only marked prefixes are cached. For an unknown model, the body tells."""
        if self.rule.mechanism == "unknown":
            return bool(self.marks) or (self.rule.model is None and self.body.system is not ABSENT)
        return self.rule.mechanism in ("marked", "implicit")

    @property
    def entries(self) -> set[int]:
        """The prefixes that this request asks to have cached."""
        return {self.hashes[index] for index in self.marks}

    @cached_property
    def cached_blocks(self) -> int:
        """How many blocks are cached, or would be once markers were added."""
        return max(self.marks) + 1 if self.marks else len(self.blocks)

    @cached_property
    def system_settings(self) -> dict[str, Any]:
        return self.body.system_settings(self.family, bool(self.trail.traits & CITATIONS))

    @cached_property
    def message_settings(self) -> dict[str, Any]:
        return self.body.message_settings(self.family, bool(self.trail.traits & IMAGE))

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

    def tokens(self, block_count: int) -> int:
        """Estimate the tokens in the first so many blocks."""
        return self.trail.weights[block_count - 1] // BYTES_PER_TOKEN if block_count else 0

    def positions_between(self, first: int, last: int) -> int:
        """Return how many look-back positions lie after one block, up to and including another."""
        added = self.blocks[first + 1 : last + 1]
        return len(Trail.start(self.rule.provider, self.family).extended(added).blocks)

    def section(self, index: int) -> str:
        if index < self.tool_blocks:
            return TOOLS
        return SYSTEM if index < self.head_blocks else MESSAGES
