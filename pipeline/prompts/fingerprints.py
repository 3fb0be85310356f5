"""A chained hash per block of a request body.

A conversation resends its history and a workload its head, so each distinct element is parsed once
and then recognised by the hash of its raw bytes.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest as hash64

from ..schema import Prompt, Request
from .blocks import (
    MARKER,
    MESSAGES,
    SYSTEM,
    SYSTEM_ROLES,
    TOOLS,
    Block,
    as_seen,
    blocks_of,
    encode_sorted,
    split_list,
)
from .body import Body, family_of, read_body
from .heads import Variants, variant_hashes, variants_of
from .marks import find_marks, requested_ttl, uncounted
from .memo import Memo
from .sizes import known_counts, tokens_up_to

UINT64 = 2**64 - 1
INT32 = 2**31 - 1

is_censored = attrgetter("is_censored")
has_image = attrgetter("has_image")


class Element(msgspec.Struct, gc=False):
    """What is remembered of a tool, a part of the system prompt or a message. It holds no text."""

    blocks: list[Block]
    variants: dict[bytes, Variants]  # by digest, for blocks that can be part of a head
    key: int


class Head(msgspec.Struct, gc=False):
    """The tools and the system prompt."""

    blocks: list[Block]
    hashes: list[int]
    tools_hash: int
    variant_hashes: list[int]


# Capacities are in blocks, of about 400 bytes each.
elements: dict[str, Memo[int, Element]] = {
    TOOLS: Memo(capacity=20_000),
    SYSTEM: Memo(capacity=20_000),
    MESSAGES: Memo(capacity=100_000),
}
heads: Memo[tuple[Any, ...], Head] = Memo(capacity=100_000)


def fingerprint(body: Body | bytes | memoryview | Raw, row: Request) -> None:
    """Fill in what a request body tells: the prompt's hashes, the TTL asked for and the caller.

    `row.prompt` stays None where the body is no evidence: unreadable, partial or censored.
    """
    try:
        request = read_body(body)
        user, session_id = request.caller()
        row.user = row.user or user
        row.session_id = row.session_id or session_id
        if isinstance(request.prompt_cache_key, str):
            row.prefix_id = row.prefix_id or request.prompt_cache_key or None
        hash_prompt(request, row)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return


def hash_prompt(body: Body, row: Request) -> None:
    family = family_of(row.model or body.model_name())
    system_settings = body.system_settings(family)
    messages = recall(body.message_list()[1], MESSAGES)
    leading = 0
    while leading < len(messages) and messages[leading].variants:
        leading += 1
    head = recall_head(body, messages[:leading], hash_settings(system_settings), row.provider)
    blocks = head.blocks.copy()
    for message in messages[leading:]:
        blocks += message.blocks
    blocks = as_seen(blocks, row.provider)

    marks = find_marks(body, family, blocks)
    row.marker_ttl_seconds = requested_ttl(body, family, marks) or row.marker_ttl_seconds
    if not (blocks and body.is_whole and 0 < (row.context_tokens or row.prompt_tokens) <= INT32):
        return
    if any(map(is_censored, blocks)):
        return

    has_images = any(map(has_image, blocks))
    settings_hash = hash_settings(system_settings | body.message_settings(family, has_images))
    head_hash = head.hashes[-1] if head.hashes else 0
    hashes = head.hashes + chained(blocks[len(head.blocks) :], mask=head_hash ^ settings_hash)
    tokens = tokens_up_to(blocks, known_counts(row, marks, len(blocks) - 1))
    skipped = uncounted(blocks, marks, family, row.provider)
    for index in reversed(skipped):
        del hashes[index], tokens[index]
    row.prompt = Prompt(
        hashes,
        tokens,
        [index + 1 - bisect(skipped, index) for index in marks],
        list(marks.values()),
        len(head.blocks),
        head_hash,
        head.tools_hash,
        settings_hash,
        *head.variant_hashes,
    )


def recall(raws: Sequence[Raw], section: str) -> list[Element]:
    """Return the parsed form of each element, parsing only those that are new."""
    remembered = elements[section].get
    return [remembered(hash64(raw)) or parse(raw, section) for raw in raws]


def parse(raw: Raw, section: str) -> Element:
    key = hash64(raw)
    blocks = blocks_of(raw, section)
    variants = {}
    for block in blocks:
        if block.kind != MARKER and (section == TOOLS or block.role in SYSTEM_ROLES):
            variants[block.digest] = variants_of(block)
        block.content = b""
    return elements[section].remember(key, Element(blocks, variants, key), len(blocks) + 1)


def recall_head(
    body: Body, leading: list[Element], settings_hash: int, provider: str | None
) -> Head:
    tools, system = body.tool_list()[1], body.system_prompt()[1]
    key = (hash64(tools), hash64(system), settings_hash, provider, *[part.key for part in leading])
    if head := heads.get(key):
        return head
    parts = [*recall(split_list(tools), TOOLS), *recall(split_list(system), SYSTEM), *leading]
    blocks = as_seen([block for part in parts for block in part.blocks], provider)
    variants = {digest: value for part in parts for digest, value in part.variants.items()}
    tool_count = [block.role for block in blocks].count(TOOLS)
    hashes = chained(blocks[:tool_count])
    tools_hash = hashes[-1] if hashes else 0
    system_seed = settings_hash if len(blocks) > tool_count else 0
    hashes += chained(blocks[tool_count:], seed=tools_hash ^ system_seed)
    normalised = variant_hashes([variants[block.digest] for block in blocks], system_seed)
    return heads.remember(key, Head(blocks, hashes, tools_hash, normalised), len(blocks) + 1)


def chained(blocks: Iterable[Block], seed: int = 0, mask: int = 0) -> list[int]:
    """Return, for each block, the hash of all blocks up to it, XOR the mask."""
    return [(seed := hash64(block.digest, seed)) ^ mask for block in blocks]


def hash_settings(settings: dict[str, Any]) -> int:
    return hash64(encode_sorted(settings)) if settings else 0


def from_block_hashes(hash_ids: Sequence[int | str], block_size: int, prompt_tokens: int) -> Prompt:
    """Return the fingerprint of a prompt whose logger hashed it in blocks of equal size."""
    hash_ids = hash_ids[: -(-prompt_tokens // block_size)]
    seed = block_size & UINT64
    # Chained again, as some loggers hash each block alone.
    hashes = [seed := hash64(str(hash_id).encode(), seed) for hash_id in hash_ids]
    tokens = [min(block_size * count, prompt_tokens) for count in range(1, len(hashes) + 1)]
    return Prompt(hashes, tokens)
