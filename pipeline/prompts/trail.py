"""A prompt as the cache sees it: positions, each with the hash of all that leads up to it."""

from collections.abc import Hashable, Iterable

import msgspec
from xxhash import xxh3_64_intdigest

from .blocks import BILLING, MARKER, NONCE, SYSTEM_ROLES, TOOLS, Block
from .body import Family

RUN_KINDS = ("tool_use", "tool_result")
HEAD_ROLES = (TOOLS, *SYSTEM_ROLES)


class Trail(msgspec.Struct, gc=False):
    """The prompt so far. A trail is never changed once returned, so that it can be remembered."""

    unseen_kinds: tuple[str, ...]
    run_kinds: tuple[str, ...]  # of which a run of blocks is one position
    blocks: list[Block] = []  # the last block of each position
    hashes: list[int] = []
    weights: list[int] = []  # up to the end of each position
    marks: dict[int, int] = {}  # the TTL by position, from 0
    chain: int = 0
    mask: int = 0  # XORed into each hash that is added
    traits: int = 0

    @classmethod
    def start(cls, provider: str | None, family: Family) -> "Trail":
        is_claude_api = provider == "anthropic"
        return cls(
            # Claude Code sends a nonce in a billing block, which only the Claude API takes out.
            (MARKER, BILLING) if is_claude_api else (MARKER,),
            RUN_KINDS if is_claude_api or family == "implicit" else (),
        )

    def extended(self, added: Iterable[Block]) -> "Trail":
        blocks, hashes, weights = self.blocks.copy(), self.hashes.copy(), self.weights.copy()
        marks, chain = self.marks.copy(), self.chain
        traits = self.traits
        weight = weights[-1] if weights else 0
        for block in added:
            kind = block.kind
            if kind not in self.unseen_kinds:
                is_in_run = kind in self.run_kinds and blocks and blocks[-1].kind == kind
                if is_in_run and blocks[-1].role not in HEAD_ROLES and len(blocks) - 1 not in marks:
                    del blocks[-1], hashes[-1], weights[-1]
                chain = xxh3_64_intdigest(block.digest, chain)
                weight += block.weight
                blocks.append(block)
                hashes.append(chain ^ self.mask)
                weights.append(weight)
                traits |= NONCE if kind == BILLING else block.traits
            if block.ttl is not None and blocks:
                marks[len(blocks) - 1] = block.ttl
        return Trail(
            self.unseen_kinds,
            self.run_kinds,
            blocks,
            hashes,
            weights,
            marks,
            chain,
            self.mask,
            traits,
        )

    def layout(self) -> Hashable:
        """Return all that a head decides about the messages after it, but for hash and weight."""
        kinds = self.unseen_kinds, self.run_kinds
        return kinds, len(self.blocks), self.traits, *self.marks.items()

    def under(self, head: "Trail") -> "Trail":
        """Return the trail with another head of the same layout."""
        count = len(head.blocks)
        flip, shift = self.mask ^ head.mask, head.weights[-1] - self.weights[count - 1]
        return msgspec.structs.replace(
            self,
            blocks=head.blocks + self.blocks[count:],
            hashes=head.hashes + [value ^ flip for value in self.hashes[count:]],
            weights=head.weights + [weight + shift for weight in self.weights[count:]],
            mask=head.mask,
        )

    def salted(self, salt: int) -> "Trail":
        """Return the trail with a setting mixed into every hash from here on."""
        return msgspec.structs.replace(self, chain=self.chain ^ salt)
