"""The report's answers in words, and the plain names of what the views call by code."""

from typing import NamedTuple

from .data import Report, Totals, Workload
from .formatting import day_range, percent, plural, usd

FEW_REQUESTS = 20


class Term(NamedTuple):
    name: str
    meaning: str


CAUSES = {
    "expired": Term("Expired", "The prefix came back after its TTL."),
    "prefix_changed": Term("Prefix changed", "The prompt began differently."),
    "not_enabled": Term("Caching off", "No caching was asked for."),
    "rerouted": Term("Rerouted", "Warm elsewhere, but cold here."),
    "concurrent": Term("Concurrent", "Sent before the first copy was cached."),
    "breakpoint": Term("Marker misplaced", "No marker let the stable part be read."),
    "too_short": Term("Too short", "The prefix is under the model's minimum."),
    "model_switched": Term("Model switched", "A conversation moved to another model."),
    "compacted": Term("Compacted", "A conversation's history was summarised."),
    "unexplained": Term("Unexplained", "The logs show no cause."),
}
DETAILS = {
    "timestamp": "a timestamp",
    "random_id": "a random id",
    "tool_order": "the order of tools",
    "key_order": "the order of JSON keys",
    "tools": "the tools",
    "system": "the system prompt",
    "history": "earlier turns",
    "settings": "request settings",
    "after_varying_content": "a marker after varying content",
    "beyond_lookback": "a marker beyond look-back",
    "unmarked": "unmarked content",
}
POLICIES = {
    "current": "As billed",
    "off": "Caching off",
    "5m": "5-minute TTL",
    "30m": "30-minute TTL",
    "1h": "1-hour TTL",
    "12h": "12-hour TTL",
    "1h_head_5m_tail": "1-hour head, 5-minute tail",
    "5m_keepalive": "5 minutes, kept alive",
}
EVIDENCE = {
    "body": Term("Request bodies", "Hashes of the prompts themselves."),
    "key": Term("Cache keys", "A prefix id, cache key or block hashes."),
    "session": Term("Session ids", "Each turn extends the turn before."),
    "tokens": Term("Token counts", "Inferred, and overlooks some misses."),
    "assumed": Term("Assumed", "One prefix per model: an upper bound."),
    "provider": Term("The provider", "Its own reason for the miss."),
    "none": Term("Not linked", "First sights, and unseen repeats."),
}


def cause_name(cause: str) -> str:
    return CAUSES[cause].name


def headline(report: Report) -> str:
    """Say what caching saved, with no full stop, as a title or a subject."""
    totals = report.totals
    if not totals.requests:
        return "No requests to report on"
    if totals.saved_usd is None and totals.token_hit_rate is not None:
        return f"{percent(totals.token_hit_rate)} of input came from the cache, at unknown prices"
    if totals.saved_usd is None:
        return "These logs do not say whether caching pays"
    span = f" in {plural(totals.days, 'day')}" if totals.days else ""
    if not (totals.cache_read_tokens or totals.cache_write_tokens):
        return f"Nothing was cached{span}"
    if totals.saved_usd < 0:
        return f"Caching cost {usd(-totals.saved_usd)} more than it saved{span}"
    only = "only " if totals.is_saving_tiny else ""
    return f"Caching saved {only}{usd(totals.saved_usd)}{span}"


def opportunity(report: Report) -> str:
    """Say what more could be saved. Only firm findings get a figure."""
    totals = report.totals
    if not totals.requests:
        return "The store is empty, or nothing in it matches the dates and filters."
    if totals.firm_findings:
        more = " more" if (totals.saved_usd or 0) > 0 else ""
        return (
            f"{_changes(totals.firm_findings)} would have saved {usd(totals.could_save_usd)}{more}."
        )
    if totals.weak_findings:
        return f"{_changes(totals.weak_findings)} might help, but the evidence is weak."
    if totals.token_hit_rate is None:
        return "Log the cache fields to find out."
    if totals.input_usd is None:
        return "Add prices to the config to see dollars."
    if totals.lost_usd is None:
        return "Log each request's time to see what more could be saved."
    if totals.requests < FEW_REQUESTS:
        return "That is too few requests to show what to change."
    if totals.is_much_unexplained:
        return f"These logs cannot explain {usd(totals.unexplained_usd)} of misses."
    if any(finding.kind == "log_cache_fields" for finding in report.findings):
        return "Logging every cache field would show whether more can be saved."
    if totals.small_findings:
        return "What is left to save is too small to matter."
    return "These logs show no change worth making."


def small_changes(totals: Totals) -> str:
    """Say in one sentence what the findings that are too small to matter come to."""
    verb = "is" if totals.small_findings == 1 else "are"
    return (
        f"{_changes(totals.small_findings)} {verb} too small to matter: "
        f"at most {usd(totals.small_saving_30d_usd)} per 30 days."
    )


def _changes(number: int) -> str:
    """Count changes in words, as a sentence does not open with a digit."""
    words = ("One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
    if number > len(words):
        return plural(number, "change")
    return f"{words[number - 1]} change{'s' if number > 1 else ''}"


def change_sentence(report: Report) -> str:
    """Say how the last days compare with those before. Rates lead, as a last day may be partial."""
    change = report.change
    if change is None:
        return "There is no earlier period to compare with."
    now, before = change.current, change.previous
    last = "On the last day" if change.days == 1 else f"In the last {change.days} days"
    earlier = "the day before" if change.days == 1 else f"in the {change.days} before"
    if change.hit_rate_change is None:
        return (
            f"{last} the logs hold {plural(now.requests, 'request')}, "
            f"against {before.requests:,} {earlier}."
        )
    rate, earlier_rate = f"{now.token_hit_rate:.1%}", f"{before.token_hit_rate:.1%}"
    if abs(change.hit_rate_change) < 0.01:
        return f"{last} the hit rate held at {rate}, within a point of what it was {earlier}."
    verb = "rose" if change.hit_rate_change > 0 else "fell"
    return f"{last} the hit rate {verb} to {rate}, from {earlier_rate} {earlier}."


def verdict(workload: Workload) -> str:
    """Say whether caching pays for one workload."""
    if workload.token_hit_rate is None:
        return "Its logs do not say whether caching pays."
    if workload.saved_usd is None:
        return "Its model has no price, so there are no dollars to show."
    if workload.saved_usd < 0:
        return f"Caching costs it {usd(-workload.saved_usd)} more than it saves."
    if not workload.token_hit_rate:
        return "It reads nothing from the cache."
    return f"Caching takes {percent(workload.saved_share)} off its input cost."


def period(totals: Totals) -> str:
    if totals.first_day is None:
        return "No dated requests"
    return f"{day_range(totals.first_day, totals.last_day)}, {totals.timezone}"


def continued(sentence: str) -> str:
    """Return a sentence as it reads after a colon."""
    return sentence[:1].lower() + sentence[1:]
