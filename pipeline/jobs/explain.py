"""One request beside the one that it should have matched."""

from dataclasses import dataclass
from typing import Any

import msgspec

from ..analysis import Warehouse
from ..config import Config
from ..errors import CachetallyError
from ..feeds import is_feed
from ..ingest.bodies import body_at
from ..prices.rules import cache_rule
from ..prompts.differences import differences, shared_start
from ..prompts.excerpts import Difference
from ..prompts.fingerprints import Billed, fingerprint
from ..prompts.outline import Outline
from ..schema import Prompt
from ..selection import Selection

Row = dict[str, Any]

# The stored row, as its model and prompt are the ones that the body was hashed with.
CALL = """
    select
        request_id, started_at, workload_name(workload) as workload, provider, model, session_id,
        deployment, region, upstream, client_version, prompt_tokens, cache_read_tokens,
        cache_write_tokens, miss_reason, source, line, prompt
    from stored_requests
    where request_id = ?
"""
REUSE = """
    select
        previous_request_id, gap_seconds, ttl_seconds, evidence, caching, expected_tokens,
        predicted_read_tokens
    from reuse
    where request_id = ?
"""
MISSES = """
    select cause, detail, sign, lost_tokens, lost_usd, evidence, factor, is_guess
    from misses
    where request_id = ?
    order by lost_tokens desc
"""


class Divergence(msgspec.Struct):
    """Where two prompts part, as far as their stored hashes show it."""

    part: str  # tools, system, settings, messages or prompt
    shared_blocks: int
    shared_tokens: int


@dataclass
class Explanation:
    request: Row
    reuse: Row | None
    misses: list[Row]
    previous: Row | None = None
    divergence: Divergence | None = None
    # None where the logs could not be compared. Empty where the request only adds to the other.
    differences: list[Difference] | None = None
    missing_log: str | None = None
    # A difference past these blocks of the request costs nothing.
    cached_blocks: int = 0


def explain_request(request_id: str, whole_store: Warehouse) -> Explanation:
    config = whole_store.config
    found = whole_store.rows(CALL, [request_id])
    if not found:
        raise CachetallyError(
            f"The store has no request '{request_id}'. For the ids of the costliest misses, run: "
            'cachetally query "select request_id, cause from misses order by lost_usd desc limit 9"'
        )
    request = found[0]
    if request["started_at"] is None:
        return Explanation(request, None, [])

    day = request["started_at"].date().isoformat()
    selection = Selection(since=day, until=day, timezone="UTC")
    that_day = whole_store.narrowed(selection)
    reuse = next(iter(that_day.rows(REUSE, [request_id])), None)
    explanation = Explanation(request, reuse, that_day.rows(MISSES, [request_id]))
    if reuse and (found := whole_store.rows(CALL, [reuse["previous_request_id"]])):
        explanation.previous = found[0]
        compare_prompts(explanation, [found[0], request], config)
    return explanation


def compare_prompts(explanation: Explanation, calls: list[Row], config: Config) -> None:
    prompts = [Prompt(**call["prompt"]) for call in calls if call["prompt"]]
    if len(prompts) < 2 or prompts[0].version != prompts[1].version:
        return
    earlier, later = prompts
    explanation.divergence = divergence(earlier, later)
    if earlier.head_hash is None or later.head_hash is None:
        return
    outlines = []
    for call in calls:
        if (outline := reread(call, config)) is None:
            explanation.missing_log = f"{call['source']}:{call['line']}"
            return
        outlines.append(outline)
    explanation.differences = differences(*outlines)
    explanation.cached_blocks = outlines[1].cached_blocks


def divergence(earlier: Prompt, later: Prompt) -> Divergence | None:
    shared = shared_start(earlier.block_hashes, later.block_hashes)
    if shared == min(len(earlier.block_hashes), len(later.block_hashes)):
        return None
    if earlier.head_hash is None or later.head_hash is None:
        part = "prompt"
    elif earlier.tools_hash != later.tools_hash:
        part = "tools"
    elif earlier.settings_hash != later.settings_hash:
        part = "settings"
    else:
        part = "messages" if earlier.head_hash == later.head_hash else "system"
    return Divergence(part, shared, later.block_tokens[shared - 1] if shared else 0)


def reread(call: Row, config: Config) -> Outline | None:
    """Return a request's prompt from its log, unless that line is gone or holds another now."""
    source, request_id = call["source"], call["request_id"]
    if is_feed(source) or not (body := body_at(source, call["line"], request_id, config)):
        return None
    prompt = fingerprint(body, Billed(call["provider"], call["model"]))
    if prompt is None or prompt.block_hashes != call["prompt"]["block_hashes"]:
        return None
    return Outline(request_id, body, cache_rule(call["provider"], call["model"]))
