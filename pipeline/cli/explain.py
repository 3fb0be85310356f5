"""cachetally explain"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..terminal import printable
from ..wording import count_text, duration_text, plural, say, sentences, usd_text
from .options import store_options

if TYPE_CHECKING:
    from ..jobs.explain import Explanation

SHOWN_DIFFERENCES = 3
FIELDS = {
    "request_id": "Request",
    "started_at": "Started (UTC)",
    "workload": "Workload",
    "provider": "Provider",
    "model": "Model",
    "session_id": "Session",
    "deployment": "Deployment",
    "region": "Region",
    "upstream": "Upstream",
    "client_version": "Agent version",
    "prompt_tokens": "Prompt tokens",
    "cache_read_tokens": "  read",
    "cache_write_tokens": "  written",
    "miss_reason": "Provider says",
}


@click.command()
@click.argument("request_id")
@click.option("--json", "as_json", is_flag=True, help="Print the explanation as JSON.")
@store_options
def explain(request_id: str, as_json: bool, store: str, config_path: Path | None) -> None:
    """Say why one request missed, and where it first differs from the one it should have matched.

    \b
    Example:
      cachetally explain msg_01Example
    """
    import msgspec

    from ..analysis import open_warehouse
    from ..jobs.explain import explain_request
    from ..selection import Selection

    explanation = explain_request(request_id, open_warehouse(store, config_path, Selection()))
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(explanation)))
        return
    for section in (verdict, side_by_side, first_difference):
        if lines := list(section(explanation)):
            click.echo("\n".join(map(printable, lines)) + "\n")


def verdict(explanation: "Explanation") -> Iterator[str]:
    reuse, request = explanation.reuse, explanation.request
    if not explanation.misses:
        yield f"{request['request_id']}: {why_no_miss(explanation)}"
    else:
        yield f"{request['request_id']} missed the cache."
    for miss in explanation.misses:
        name = f"{miss['cause']} ({miss['detail']})" if miss["detail"] else miss["cause"]
        cost = "unpriced" if miss["lost_usd"] is None else usd_text(miss["lost_usd"])
        lost = plural(miss["lost_tokens"], "token")
        yield f"  {name}: {lost} lost, {cost}. Evidence: {miss['evidence']}."
        yield from (f"    {reason}" for reason in reasons(miss))
    if reuse and reuse["previous_request_id"]:
        verb = "should have matched" if explanation.misses else "repeats"
        gap, ttl = (duration_text(reuse[name]) for name in ("gap_seconds", "ttl_seconds"))
        yield (
            f"It {verb} {reuse['previous_request_id']} (evidence: {reuse['evidence']}). "
            f"Gap: {gap}. TTL: {ttl}."
        )


def reasons(miss: dict[str, Any]) -> Iterator[str]:
    yield say(f"cause_meaning.{miss['cause']}")
    if miss["sign"]:
        yield say(f"sign.{miss['sign']}")
    if factor := miss["factor"]:
        yield say("explain.factor", factor=sentences().get(f"factor.{factor}", factor))
    if miss["is_guess"]:
        yield say("explain.guess")


def why_no_miss(explanation: "Explanation") -> str:
    reuse, read = explanation.reuse, explanation.request["cache_read_tokens"]
    if read is None:
        return "its log has no cache fields, so whether it hit is unknown."
    if explanation.request["started_at"] is None:
        return f"it read {count_text(read)} tokens. Its log has no time, so it cannot be compared."
    if read:
        return f"no miss. It read {count_text(read)} tokens from the cache."
    if reuse and reuse["previous_request_id"]:
        return "it read nothing, but too little of it was sent recently to count as a miss."
    return "no miss. No earlier request is known to have sent its prefix."


def side_by_side(explanation: "Explanation") -> Iterator[str]:
    calls = [call for call in (explanation.request, explanation.previous) if call]
    rows = [["", "This request", "The earlier one"][: len(calls) + 1]]
    rows += [
        [label, *(cell(call[name]) for call in calls)]
        for name, label in FIELDS.items()
        if any(call[name] is not None for call in calls)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    for label, call in zip(("Logged at", "Earlier at"), calls, strict=False):
        yield f"{label.ljust(widths[0])}  {call['source']}:{call['line']}"


def cell(value: Any) -> str:
    return count_text(value) if value is None or isinstance(value, int) else printable(str(value))


def first_difference(explanation: "Explanation") -> Iterator[str]:
    differences, divergence = explanation.differences, explanation.divergence
    in_prefix = [found for found in differences or () if found.index < explanation.cached_blocks]
    if explanation.previous is None:
        return
    if not (explanation.request["prompt"] and explanation.previous["prompt"]):
        yield "The prompts cannot be compared: log request bodies to see where they differ."
    elif differences:
        differences = in_prefix or differences[:1]
        for number, difference in enumerate(differences[:SHOWN_DIFFERENCES]):
            opening = "Then" if number else "First difference"
            yield f"{opening}: {difference.kind} at {difference.place}"
            yield f"  earlier: {difference.before}"
            yield f"  this:    {difference.after}"
        if len(differences) > SHOWN_DIFFERENCES:
            yield f"And {len(differences) - SHOWN_DIFFERENCES:,} more, which --json lists."
        if in_prefix and any(miss["cause"] == "expired" for miss in explanation.misses):
            yield say("explain.also_changed")
    elif divergence:
        yield (
            f"First difference: in the {divergence.part}, after "
            f"{plural(divergence.shared_blocks, 'equal block')} of about "
            f"{count_text(divergence.shared_tokens)} tokens."
        )
        if explanation.missing_log:
            yield f"No bytes to show: {explanation.missing_log} no longer holds the request."
    else:
        yield "No difference: the two prompts are the same as far as both go."
