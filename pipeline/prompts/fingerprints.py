"""What the store keeps of a request body: a chained hash per block, and sizes."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest

from ..schema import Prompt, Request
from .blocks import CENSORED, CITATIONS, IMAGE, NONCE, hash_settings
from .body import Body, family_of, read_body
from .marks import find_marks, requested_ttl
from .recall import recall_prompt
from .sizes import inferred_marks, known_counts, token_range, tokens_up_to

INT32 = 2**31 - 1
# Raised whenever some body would hash otherwise than before.
HASH_VERSION = 2
UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

LoggedBody = Body | bytes | memoryview | Raw | str


def fingerprint(body: LoggedBody, row: Request, markers_known: bool = True) -> None:
    """Fill in what a request body tells: the prompt's hashes, its markers and the caller.

    `row.prompt` stays None where the body is no evidence: unreadable, partial, censored or too
    small for its count. `markers_known` is false for a logger that may have dropped the markers.
    """
    try:
        request = read_body(body)
        user, session_id = request.caller()
        row.user = row.user or user
        row.session_id = row.session_id or session_id
        if isinstance(request.prompt_cache_key, str):
            row.prefix_id = row.prefix_id or request.prompt_cache_key or None
        hash_prompt(request, row, markers_known)
    except UNREADABLE:
        return


def body_tokens(body: LoggedBody) -> tuple[float, float] | None:
    """Return the fewest and the most tokens that a body can be billed as, if it is whole."""
    try:
        request = read_body(body)
        _, trail = recall_prompt(request, None, "marked", 0)
    except UNREADABLE:
        return None
    is_whole = trail.blocks and request.is_whole and not trail.traits & CENSORED
    return token_range(trail) if is_whole else None


def hash_prompt(body: Body, row: Request, markers_known: bool) -> None:
    family = family_of(row.model or body.model_name())
    settings = body.system_settings(family, has_citations=False)
    head, trail = recall_prompt(body, row.provider, family, hash_settings(settings))
    if trail.traits & CITATIONS:  # which only the messages show
        settings = body.system_settings(family, has_citations=True)
        head, trail = recall_prompt(body, row.provider, family, hash_settings(settings))
    marks = find_marks(body, family, trail)
    row.marker_ttl_seconds = requested_ttl(body, family, marks) or row.marker_ttl_seconds
    markers = len(trail.marks) + (body.cache_control is not None)
    row.markers_sent = markers or None
    if not trail.blocks or not body.is_whole or trail.traits & CENSORED:
        return
    if not 0 < (row.context_tokens or row.prompt_tokens) <= min(token_range(trail)[1], INT32):
        return
    hashes, head_blocks = trail.hashes, len(head.trail.hashes)
    if family == "marked" and not marks and (row.cache_read_tokens or row.cache_write_tokens):
        # A gateway added the markers, or the logger dropped them.
        if not (marks := inferred_marks(row, trail.weights, head_blocks)):
            return
    elif markers_known:
        row.markers_sent = markers

    settings |= body.message_settings(family, bool(trail.traits & IMAGE))
    if settings_hash := hash_settings(settings):
        hashes = head.trail.hashes + [value ^ settings_hash for value in hashes[head_blocks:]]
    opening = trail.blocks[-1].opening
    times_masked, ids_masked, tools_sorted, keys_sorted, stable = head.variant_hashes
    row.prompt = Prompt(
        hashes,
        tokens_up_to(trail.weights, known_counts(row, marks, len(hashes) - 1)),
        [index + 1 for index in marks],
        list(marks.values()),
        head_blocks,
        head.trail.mask,
        head.tools_hash,
        settings_hash,
        times_masked,
        ids_masked,
        tools_sorted,
        keys_sorted,
        stable,
        opening and opening ^ (hashes[-2] if len(hashes) > 1 else 0),
        bool(trail.traits & NONCE) or None,
        HASH_VERSION,
    )


def from_block_hashes(hash_ids: Sequence[int | str], block_size: int, prompt_tokens: int) -> Prompt:
    """Return the fingerprint of a prompt whose logger hashed it in blocks of equal size."""
    hash_ids = hash_ids[: -(-prompt_tokens // block_size)]
    seed = block_size
    # Chained again, as some loggers hash each block alone.
    hashes = [seed := xxh3_64_intdigest(str(hash_id).encode(), seed) for hash_id in hash_ids]
    tokens = [min(block_size * count, prompt_tokens) for count in range(1, len(hashes) + 1)]
    return Prompt(hashes, tokens)
