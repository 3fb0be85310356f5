"""Tokens per block: byte shares, scaled between the counts that the response makes known."""

from math import floor, inf, log

from ..parameters import value
from ..schema import Request
from .blocks import ATTACHMENT
from .trail import Trail

SHORT_TTL, LONG_TTL = 300, 3600


def token_range(trail: Trail) -> tuple[float, float]:
    """Return the fewest and the most tokens that a prompt can be billed as."""
    if trail.traits & ATTACHMENT:
        return 0, inf
    fewest, most = value("body_bytes_per_token")
    return trail.weights[-1] / most, trail.weights[-1] / fewest + value("hidden_prompt_tokens")


def inferred_marks(row: Request, weights: list[int], head_blocks: int) -> dict[int, int]:
    """Return the mark that the cached count implies, or none if it fits no usual place."""
    size = row.prompt_tokens
    cached = min((row.cache_read_tokens or 0) + (row.cache_write_tokens or 0), size)
    slack = value("response_opening_tokens")

    def misfit(index: int) -> float:
        before = size * weights[index] / weights[-1]
        after_ratio = (size - before + slack) / (size - cached + slack)
        return abs(log((before + slack) / (cached + slack))) + abs(log(after_ratio))

    # The head, a document in the first message, and the last turn with or without its question.
    places = {*range(head_blocks + 1), len(weights) - 2, len(weights) - 1}
    best = min((index for index in sorted(places) if 0 <= index < len(weights)), key=misfit)
    if misfit(best) > log(value("inferred_mark_misfit")):
        return {}
    return {best: LONG_TTL if row.write_1h_tokens else SHORT_TTL}


def known_counts(row: Request, marks: dict[int, int], last_block: int) -> dict[int, int]:
    """Return the tokens up to the end of a block, by block index, where the usage shows them."""
    size = row.context_tokens or row.prompt_tokens
    known = {last_block: size}
    read, written = row.cache_read_tokens, row.cache_write_tokens
    # Counts that add up several passes say nothing about any one mark.
    if not marks or read is None or written is None or size != row.prompt_tokens:
        return known
    if 0 < read + written <= size:
        # On the last block this leaves out the few tokens that open the response.
        known[max(marks)] = read + written
    long_writes = row.write_1h_tokens or row.write_12h_tokens or 0
    if 0 < long_writes < written and read + written <= size:
        # This can be the last mark, as a server tool adds 5-minute writes of its own after it.
        long_marks = [index for index, ttl in marks.items() if ttl >= LONG_TTL]
        if long_marks:
            known[long_marks[-1]] = read + long_writes
    return known


def tokens_up_to(weights: list[int], known: dict[int, int]) -> list[int]:
    """Return the tokens up to the end of each block, given the weight up to there."""
    tokens: list[int] = []
    base_weight = base_tokens = 0
    for index, count in sorted(known.items()):
        rate = (count - base_tokens) / (weights[index] - base_weight)
        origin = base_tokens - base_weight * rate + 0.5
        tokens += [floor(origin + weight * rate) for weight in weights[len(tokens) : index]]
        tokens.append(count)
        base_weight, base_tokens = weights[index], count
    return tokens
