"""Fingerprints of a head that tell what kind of change set it apart from another head."""

from collections.abc import Sequence
from operator import attrgetter

import msgspec
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from .blocks import BILLING, TOOLS, Block, decode, encode_sorted, tool_name
from .masking import mask


class Variants(msgspec.Struct, gc=False):
    """The digests of one head block under each normalisation."""

    name: str | None  # of a tool
    exact: bytes
    times_masked: bytes
    ids_masked: bytes
    keys_sorted: bytes
    stable: bytes


def sort_keys(content: bytes) -> bytes:
    return encode_sorted(decode(content))


def variants_of(block: Block) -> Variants:
    content = block.content
    ordered = content if block.kind == "text" else sort_keys(content)
    times_masked, ids_masked = mask(content)
    stable = ids_masked if ordered == content else mask(ordered)[1]
    if block.kind == BILLING:
        ids_masked = stable = BILLING.encode()
    role = block.role.encode()
    return Variants(
        tool_name(content) if block.role == TOOLS else None,
        block.digest,
        *(xxh3_64_digest(text) + role for text in (times_masked, ids_masked, ordered, stable)),
    )


def variant_hashes(head: Sequence[Variants], seed: int) -> list[int]:
    """Return the hashes with times masked, ids too, tools sorted, keys sorted, and all of these."""
    tools = sorted((part for part in head if part.name is not None), key=attrgetter("name"))
    by_name = [*tools, *head[len(tools) :]]
    return [
        xxh3_64_intdigest(b"".join(map(attrgetter(digest), parts)), seed)
        for digest, parts in (
            ("times_masked", head),
            ("ids_masked", head),
            ("exact", by_name),
            ("keys_sorted", head),
            ("stable", by_name),
        )
    ]
