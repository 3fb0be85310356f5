"""Builds a prompt's trail from what earlier requests already sent.

A workload resends its head and a conversation its history. Both are recognised by the hash of
their raw bytes, so that a request costs little more than the parsing of its new messages.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest as hash64

from ..memo import Memo
from .blocks import MARKER, MESSAGES, SYSTEM, SYSTEM_ROLES, TOOLS, Block, blocks_of, split_list
from .body import Body, Family
from .heads import Variants, variant_hashes, variants_of
from .trail import Trail

# Markers move off the last few messages, so the next turn resumes from one of this many points.
RESUME_POINTS = 4
# What a trail's own containers take, counted in positions.
TRAIL_OVERHEAD = 30


class Element(msgspec.Struct, gc=False):
    """What is remembered of a tool, a part of the system prompt or a message. It holds no text."""

    blocks: list[Block]
    variants: dict[bytes, Variants]  # by digest, for blocks that can be part of a head


class Head(msgspec.Struct, gc=False):
    """The tools and the system prompt."""

    trail: Trail  # masked by the head's hash, and ready for the messages
    tools_hash: int
    variant_hashes: list[int]


# Capacities are in blocks. Together these memos stay under about 100 MB.
elements: dict[str, Memo[int, Element]] = {
    TOOLS: Memo(capacity=10_000),
    SYSTEM: Memo(capacity=10_000),
    MESSAGES: Memo(capacity=100_000),
}
heads: Memo[int, Head] = Memo(capacity=100_000)
trails: Memo[int, Trail] = Memo(capacity=500_000)


def recall_prompt(
    body: Body, provider: str | None, family: Family, settings_hash: int
) -> tuple[Head, Trail]:
    """Return a body's head, and the trail of its whole prompt."""
    tools, system, messages = body.tool_list()[1], body.system_prompt()[1], body.message_list()[1]
    leading = 0
    while leading < len(messages) and recall(messages[leading], MESSAGES).variants:
        leading += 1
    instructions = messages[:leading]
    key = hash((provider, family, settings_hash, *map(hash64, [tools, system, *instructions])))
    if (head := heads.get(key)) is None:
        head = build_head(tools, system, instructions, Trail.start(provider, family), settings_hash)
        heads.remember(key, head, len(head.trail.blocks) + TRAIL_OVERHEAD)
    return head, recall_trail(head.trail, messages[leading:])


def build_head(
    tools: Raw, system: Raw, instructions: list[Raw], start: Trail, settings_hash: int
) -> Head:
    tool_parts = [recall(raw, TOOLS) for raw in split_list(tools)]
    system_parts = [recall(raw, SYSTEM) for raw in split_list(system)]
    system_parts += [recall(raw, MESSAGES) for raw in instructions]
    with_tools = start.extended(blocks_in(tool_parts))
    trail = with_tools.salted(settings_hash).extended(blocks_in(system_parts))
    variants: dict[bytes, Variants] = {}
    for part in tool_parts + system_parts:
        variants |= part.variants
    # As in the chain, the settings count only where there is a system prompt for them to lose.
    seed = settings_hash if len(trail.blocks) > len(with_tools.blocks) else 0
    return Head(
        msgspec.structs.replace(trail, chain=0, mask=trail.hashes[-1] if trail.hashes else 0),
        with_tools.chain,
        variant_hashes([variants[block.digest] for block in trail.blocks], seed),
    )


def recall_trail(head: Trail, messages: Sequence[Raw]) -> Trail:
    """Extend the longest trail that is remembered with the messages that follow it.

    It may have had another head, as when a system prompt holds the time.
    """
    key = hash(head.layout())
    keys = [key := hash64(message, key) for message in messages]
    done = len(keys)
    while done and keys[done - 1] not in trails:
        done -= 1
    trail = trails[keys[done - 1]] if done else head
    if trail.mask != head.mask:
        trail = trail.under(head)
    for stop in range(max(len(keys) - RESUME_POINTS, done) + 1, len(keys) + 1):
        added = [block for raw in messages[done:stop] for block in recall(raw, MESSAGES).blocks]
        trail = trail.extended(added)
        trails.remember(keys[stop - 1], trail, len(trail.blocks) + TRAIL_OVERHEAD)
        done = stop
    return trail


def recall(raw: Raw, section: str) -> Element:
    """Return an element, parsing it only if it is new."""
    memo, key = elements[section], hash64(raw)
    if (element := memo.get(key)) is not None:
        return element
    element = Element(blocks_of(raw, section), {})
    for block in element.blocks:
        if (section == TOOLS or block.role in SYSTEM_ROLES) and block.kind != MARKER:
            element.variants[block.digest] = variants_of(block)
        block.content = b""
    return memo.remember(key, element, len(element.blocks) + 1)


def blocks_in(parts: list[Element]) -> list[Block]:
    return [block for part in parts for block in part.blocks]
