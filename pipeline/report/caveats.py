"""What a reader must know before quoting a total, and what the logs cannot show at all."""

from collections.abc import Iterator
from typing import NamedTuple

from ..parameters import value
from .figures import Report, Row
from .phrasing import phrase

NAMED_MODELS = 3
LEADING_FINDINGS = 3
LOGGING_FINDINGS = {"unknown": "log_cache_fields", "unexplained": "log_requests"}
QUALIFIED_DOLLARS = (
    *("subscription_input", "provisioned_input"),
    *("doubtful", "unlogged_write", "inferred_lost"),
)
HALF_CENT = 0.005


class Note(NamedTuple):
    """`is_notable` puts a note on the first screen."""

    text: str
    command: str | None = None
    is_notable: bool = True


def caveats(usage: Row) -> Iterator[Note]:
    """Yield what the totals, or one workload's, leave out or assume."""
    for kind in ("unpriced", "unknown", "untimed"):
        if usage[f"{kind}_requests"]:
            is_notable = (usage[f"{kind}_share"] or 0) >= value("notable_share")
            yield Note(phrase(f"caveat.{kind}", usage), is_notable=is_notable)
    for kind in QUALIFIED_DOLLARS:
        if (dollars := usage.get(f"{kind}_usd") or 0) >= HALF_CENT:
            is_notable = dollars >= value("notable_share") * (usage["input_usd"] or 0)
            yield Note(phrase(f"caveat.{kind}", usage), is_notable=is_notable)


def blind_spot(report: Report) -> tuple[str | None, Note | None]:
    """Return why a saving cannot be ruled out, and the step that would show it. Else two Nones."""
    totals = report.totals
    shares = {kind: totals[f"{kind}_share"] or 0 for kind in ("unknown", "unpriced", "untimed")}
    kind = max(shares, key=lambda kind: shares[kind])
    if not totals["requests"]:
        kind = "only_invoices" if totals["prompt_tokens"] else "empty"
    elif shares[kind] <= value("blind_share"):
        if totals["requests"] < value("few_requests"):
            kind = "few"
        elif totals["is_much_unexplained"]:
            kind = "unexplained"
        else:
            return None, None
    # The plan knows the step for this user's provider, gateway or agent.
    for place, finding in enumerate(report.findings):
        if finding["kind"] == LOGGING_FINDINGS.get(kind):
            step = None if place < LEADING_FINDINGS else Note(finding["action"])
            return phrase(f"unseen.{kind}", totals), step
    unpriced = (row["model"] for row in report.overall["model"] if row["unpriced_requests"])
    models = sorted(filter(None, unpriced))
    named = ", ".join(models[:NAMED_MODELS] + ["…"] * (len(models) > NAMED_MODELS))
    key = "nameless" if kind == "unpriced" and not named else kind
    return phrase(f"unseen.{kind}", totals), Note(phrase(f"next_step.{key}", models=named))
