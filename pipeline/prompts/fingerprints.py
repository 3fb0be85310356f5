"""What the store keeps of a request body: a chained hash per block, and sizes."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest

from ..schema import Prompt, Request
from .blocks import hash_settings
from .body import Body, family_of, read_body
from .marks import find_marks, requested_ttl
from .recall import recall_prompt
from .sizes import known_counts, tokens_up_to

INT32 = 2**31 - 1


def fingerprint(body: Body | bytes | memoryview | Raw | str, row: Request) -> None:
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
    head, trail = recall_prompt(body, row.provider, family, hash_settings(system_settings))
    marks = find_marks(body, family, trail)
    row.marker_ttl_seconds = requested_ttl(body, family, marks) or row.marker_ttl_seconds
    is_evidence = trail.blocks and body.is_whole and not trail.is_censored
    if not (is_evidence and 0 < (row.context_tokens or row.prompt_tokens) <= INT32):
        return

    hashes, head_blocks = trail.hashes, len(head.trail.hashes)
    settings_hash = hash_settings(system_settings | body.message_settings(family, trail.has_image))
    if settings_hash:
        hashes = head.trail.hashes + [value ^ settings_hash for value in hashes[head_blocks:]]
    row.prompt = Prompt(
        hashes,
        tokens_up_to(trail.weights, known_counts(row, marks, len(hashes) - 1)),
        [index + 1 for index in marks],
        list(marks.values()),
        head_blocks,
        head.trail.mask,
        head.tools_hash,
        settings_hash,
        *head.variant_hashes,
    )


def from_block_hashes(hash_ids: Sequence[int | str], block_size: int, prompt_tokens: int) -> Prompt:
    """Return the fingerprint of a prompt whose logger hashed it in blocks of equal size."""
    hash_ids = hash_ids[: -(-prompt_tokens // block_size)]
    seed = block_size
    # Chained again, as some loggers hash each block alone.
    hashes = [seed := xxh3_64_intdigest(str(hash_id).encode(), seed) for hash_id in hash_ids]
    tokens = [min(block_size * count, prompt_tokens) for count in range(1, len(hashes) + 1)]
    return Prompt(hashes, tokens)
