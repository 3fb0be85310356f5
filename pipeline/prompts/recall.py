"""Builds a prompt's trail from what earlier requests already sent.

A workload resends its head and a conversation its history. Both are recognised by the hash of
their raw bytes, so that a request costs little more than the parsing of its new messages.
"""

from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter

import msgspec
from msgspec import Raw
from msgspec.structs import replace
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from ..memo import Memo
from ..schema import Prompt
from .blocks import (
    BILLING,
    HEAD_ROLES,
    MARKER,
    MESSAGES,
    SYSTEM,
    TOOLS,
    Block,
    blocks_of,
    encode,
    hash_settings,
    sort_keys,
    split_list,
)
from .body import CITATIONS, IMAGE, Body, Family
from .masking import mask
from .trail import Trail

# Raised whenever some body would hash otherwise than before.
HASH_VERSION = 2
# Markers move off the last few messages, so the next turn resumes from before this many.
UNSETTLED_MESSAGES = 3
# What a trail's own containers take, counted in blocks.
TRAIL_OVERHEAD = 30


class Head(msgspec.Struct, gc=False):
    """The tools, the system prompt and the settings."""

    trail: Trail  # ready for the messages
    prompt: Prompt  # with all that does not depend on the messages


# Capacities are in blocks. Together these memos stay under about 100 MB, and hold no text.
elements: dict[str, Memo[int, list[Block]]] = {
    TOOLS: Memo(capacity=10_000),
    SYSTEM: Memo(capacity=10_000),
    MESSAGES: Memo(capacity=100_000),
}
heads: Memo[int, Head] = Memo(capacity=100_000)
trails: Memo[int, Trail] = Memo(capacity=500_000)


def recall_prompt(
    body: Body, provider: str | None, family: Family, traits: int = 0
) -> tuple[Head, Trail]:
    """Return a body's head, and the trail of its whole prompt."""
    messages = body.message_list()[1]
    instructions = list(takewhile(is_instruction, messages))
    key = xxh3_64_intdigest(encode((provider, family, traits, body.setup(), instructions)))
    if (head := heads.get(key)) is None:
        head = build_head(body, instructions, Trail.start(provider, family), family, traits)
        heads.remember(key, head, len(head.trail.blocks) + TRAIL_OVERHEAD)
    trail = recall_trail(head.trail, key, messages[len(instructions) :])
    # These two count as settings, and only the blocks show them.
    if (shown := trail.traits & (CITATIONS | IMAGE)) != traits:
        return recall_prompt(body, provider, family, shown)
    return head, trail


def is_instruction(message: Raw) -> bool:
    blocks = recall([message], MESSAGES)
    return bool(blocks) and blocks[0].role in HEAD_ROLES


def recall_trail(trail: Trail, key: int, messages: list[Raw]) -> Trail:
    """Add messages to a head's trail, going on from where the conversation's last turn was."""
    keys = [key := xxh3_64_intdigest(raw, key) for raw in messages[:-UNSETTLED_MESSAGES]]
    done = settled = len(keys)
    while done and keys[done - 1] not in trails:
        done -= 1
    if keys:
        # The conversation has moved on, so its new trail takes the place of the old.
        last = trails.pop(keys[done - 1]) if done else trail
        trail = last.extended(added := recall(messages[done:settled], MESSAGES))
        trails.remember(key, trail, len(added) if done else len(trail.blocks) + TRAIL_OVERHEAD)
    return trail.extended(recall(messages[settled:], MESSAGES))


def recall(raws: Sequence[Raw], section: str) -> list[Block]:
    """Return the blocks of some elements of a section, parsing only those that are new."""
    memo, blocks = elements[section], []
    for raw in raws:
        if (known := memo.get(key := xxh3_64_intdigest(raw))) is None:
            known = blocks_of(raw, section)
            for block in known:
                if block.role in HEAD_ROLES and block.kind != MARKER:
                    block.variants = variants_of(block)
                block.content = b""
            memo.remember(key, known, len(known) + 1)
        blocks += known
    return blocks


def variants_of(block: Block) -> tuple[bytes, ...]:
    """Return a block's digest with times masked, with ids too, with keys sorted, and with all."""
    content = block.content
    ordered = content if block.kind == "text" else sort_keys(content)
    times_masked, ids_masked = mask(content)
    stable = ids_masked if ordered == content else mask(ordered)[1]
    if block.kind == BILLING:
        ids_masked = stable = BILLING.encode()
    role = block.role.encode()
    return tuple(
        xxh3_64_digest(text) + role for text in (times_masked, ids_masked, ordered, stable)
    )


def build_head(
    body: Body, instructions: list[Raw], start: Trail, family: Family, traits: int
) -> Head:
    settings = body.system_settings(family, traits)
    salt = hash_settings(settings)
    tools = start.extended(recall(split_list(body.tool_list()[1]), TOOLS))
    system = recall(split_list(body.system_prompt()[1]), SYSTEM) + recall(instructions, MESSAGES)
    trail = replace(tools, chain=tools.chain ^ salt).extended(system)
    system = trail.blocks[len(tools.blocks) :]
    by_name = sorted(tools.blocks, key=attrgetter("name")) + system

    # The variants tell what kind of change set one head apart from another.
    def joined(digests: list[bytes]) -> int:
        # As in the chain, the settings count only where there is a system prompt for them to lose.
        return xxh3_64_intdigest(b"".join(digests), salt if system else 0)

    settings_hash = hash_settings(settings | body.message_settings(family, traits))
    head_hash = trail.hashes[-1] if trail.hashes else 0
    prompt = Prompt(
        block_hashes=[],
        block_tokens=[],
        head_blocks=len(trail.blocks),
        head_hash=head_hash,
        tools_hash=tools.chain,
        settings_hash=settings_hash,
        times_masked_hash=joined([block.variants[0] for block in trail.blocks]),
        ids_masked_hash=joined([block.variants[1] for block in trail.blocks]),
        tools_sorted_hash=joined([block.digest for block in by_name]),
        keys_sorted_hash=joined([block.variants[2] for block in trail.blocks]),
        stable_hash=joined([block.variants[3] for block in by_name]),
        version=HASH_VERSION,
    )
    return Head(replace(trail, chain=0, mask=head_hash ^ settings_hash), prompt)
