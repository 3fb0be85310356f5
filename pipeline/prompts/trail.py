"""A prompt as the cache sees it: positions, each with the hash of all that leads up to it."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import astuple
from xxhash import xxh3_64_intdigest

from .blocks import BILLING, DEFAULT_TTL, HEAD_ROLES, MARKER, SYSTEM_ROLES, Block, marker_ttl
from .body import Body, Family, member

RUN_KINDS = ("tool_use", "tool_result")
INPUT_ROLES = ("user", "tool", *SYSTEM_ROLES)
SHORT_TTL, IMPLICIT_TTL, LONG_TTL = 300, 1800, 3600


class Trail(msgspec.Struct, gc=False):
    """The prompt so far. A trail never changes, so that it can be remembered."""

    unseen_kinds: tuple[str, ...]
    run_kinds: tuple[str, ...]  # of which a run of blocks is one position
    blocks: list[Block] = []  # the last block of each position
    hashes: list[int] = []
    weights: list[int] = []  # up to the end of each position
    markers: dict[int, int] = {}  # the TTL by position, from 0
    traits: int = 0
    chain: int = 0  # the seed of the next hash
    mask: int = 0  # XORed into each hash that is added

    @classmethod
    def start(cls, provider: str | None, family: Family) -> "Trail":
        is_claude_api = provider == "anthropic"
        return cls(
            # Claude Code sends a nonce in a billing block, which only the Claude API takes out.
            (MARKER, BILLING) if is_claude_api else (MARKER,),
            RUN_KINDS if is_claude_api or family == "implicit" else (),
        )

    def extended(self, added: Iterable[Block]) -> "Trail":
        unseen, runs, blocks, hashes, weights, markers, traits, chain, mask = astuple(self)
        blocks, hashes, weights, markers = [*blocks], [*hashes], [*weights], {**markers}
        weight = weights[-1] if weights else 0
        for block in added:
            if (kind := block.kind) not in unseen:
                is_in_run = kind in runs and blocks and blocks[-1].kind == kind
                if (
                    is_in_run
                    and blocks[-1].role not in HEAD_ROLES
                    and len(blocks) - 1 not in markers
                ):
                    del blocks[-1], hashes[-1], weights[-1]
                chain = xxh3_64_intdigest(block.digest, chain)
                weight += block.weight
                traits |= block.traits
                blocks.append(block)
                hashes.append(chain ^ mask)
                weights.append(weight)
            if block.ttl is not None and blocks:
                markers[len(blocks) - 1] = block.ttl
        return Trail(unseen, runs, blocks, hashes, weights, markers, traits, chain, mask)

    def marks(self, body: Body, family: Family) -> dict[int, int]:
        """Return the TTL of every mark by position, in order, with the one that the API adds."""
        if family == "automatic":
            return {}
        marks, default, places = self.markers, SHORT_TTL, reversed(range(len(self.blocks)))
        last, ttl = None, DEFAULT_TTL
        if family == "implicit":
            default = marker_ttl(body.prompt_cache_options) or IMPLICIT_TTL
            if member(body.prompt_cache_options, "mode") != "explicit":
                last = next((at for at in places if self.blocks[at].role in INPUT_ROLES), None)
        elif body.cache_control is not None:
            ttl, uncacheable = marker_ttl(body.cache_control), ("thinking", "empty")
            last = next((at for at in places if self.blocks[at].kind not in uncacheable), None)
        if last is not None:
            marks = dict(sorted(({last: ttl} | marks).items()))
        return {at: ttl or default for at, ttl in marks.items()}
