"""The report's answers as finished sentences, which the page, the summary and the digest print."""

import datetime
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..parameters import value
from ..wording import UNKNOWN, percent_text, plural, say, sentences, usd_text
from .caveats import Note, blind_spot, caveats
from .commands import Commands
from .figures import Report, Row, total
from .phrasing import cell, continued, day_range, joined, phrase

DAY_SECONDS = 86_400


class Stat(NamedTuple):
    name: str
    value: str
    note: str


class Advice(NamedTuple):
    """A finding. `title` follows the workload's name, and `amount` is per 30 days."""

    workload: str | None
    title: str
    amount: str | None
    saving: str
    grounds: str
    action: str
    confirm: str
    command: str | None
    is_firm: bool
    workloads: list[str]


class Alert(NamedTuple):
    workload: str | None
    title: str
    message: str
    is_open: bool


class Loss(NamedTuple):
    name: str
    meaning: str
    amount: str
    share: str


@dataclass(frozen=True)
class Answers:
    report: Report
    headline: str
    opportunity: str
    period: str
    filters: list[str]
    notice: str | None
    stats: list[Stat]
    change: str | None
    caveats: list[Note]
    next_step: Note | None
    findings: list[Advice]
    small_findings: str | None
    alerts: list[Alert]
    losses_title: str
    fixes: list[str]
    invoice: list[str]

    @property
    def workloads(self) -> list[Row]:
        return self.report.workloads

    def causes(self, shown: int) -> list[Loss]:
        """Return at most this many rows, which add up to all that was lost."""
        causes = self.report.causes
        named = shown if len(causes) <= shown else shown - 1
        rows = list(map(loss, causes[:named]))
        if others := causes[named:]:
            usd, share = total(others, "lost_usd"), total(others, "share")
            name = phrase("losses.others", count=len(others))
            rows.append(Loss(name, "", usd_text(usd), percent_text(share) if share else ""))
        return rows


def answer(report: Report) -> Answers:
    totals, commands = report.totals, report.commands
    unseen, next_step = blind_spot(report)
    if next_step and totals["firm_findings"]:  # the headline is about those, so say why here
        next_step = Note(joined(unseen, next_step.text))
    worthwhile = [row for row in report.findings if row["standing"] != "small"]
    titles = Counter((row["workload"], row["headline"]) for row in worthwhile)
    told_from = (totals["last_day"] or datetime.date.max) - datetime.timedelta(value("told_days"))
    alerts = [
        row for row in report.alerts if row["is_open"] or (row["day"] or told_from) > told_from
    ]
    return Answers(
        report=report,
        headline=headline(totals),
        opportunity=_opportunity(totals, unseen),
        period=phrase("period.dated", totals, range=day_range(totals["first_day"], last_day))
        if (last_day := totals["last_day"])
        else say("period.undated"),
        filters=[f"{name}: {given}" for name, given in commands.filters + commands.dates],
        notice=_notice(totals),
        stats=stats(totals, is_blind=bool(unseen)),
        change=_change(report.change) if report.change and not _is_brief(totals) else None,
        caveats=[*caveats(totals), *_store_caveats(report)],
        next_step=next_step,
        findings=[
            _advice(row, commands, titles[row["workload"], row["headline"]] > 1)
            for row in worthwhile
        ],
        small_findings=phrase("finding.small", totals, changes=_changes(totals["small_findings"]))
        if totals["small_findings"]
        else None,
        alerts=[
            Alert(
                row["workload"],
                row["title"],
                commands.completed(cell("message", row["message"])),
                row["is_open"],
            )
            for row in alerts
        ],
        losses_title=phrase(
            "losses.unpriced" if totals["lost_usd"] is None else "losses.title", totals
        ),
        fixes=list(_fixes(report.fixes)),
        invoice=[row["summary"] for row in report.invoices],
    )


def headline(usage: Row) -> str:
    """Say what caching saved, and of how much of the input that is true."""
    saved, most = usage["saved_usd"], 1 - value("blind_share")
    if not (usage["requests"] or usage["prompt_tokens"]):
        return say("headline.empty")
    if saved is None:
        is_known = usage["token_hit_rate"] is not None and 1 - usage["unknown_share"] >= most
        return phrase("headline.unpriced" if is_known else "headline.unknown", usage)
    key = "cost" if saved < 0 else "saved"
    if not (usage["cache_read_tokens"] or usage["cache_write_tokens"]):
        key = "nothing"
    words = phrase(f"headline.{key}", usage, loss_usd=-saved)
    if (usage["measured_share"] or 0) < most:
        return phrase("headline.in_part", usage, words=words)
    is_dated = usage.get("days") and 1 - usage["untimed_share"] >= most
    if not is_dated:
        return words
    return phrase(
        "headline.in_hours" if _is_brief(usage) else "headline.in_days", usage, words=words
    )


def _is_brief(totals: Row) -> bool:
    """A few hours on both sides of midnight are not two days."""
    return bool(totals["days"] == 2 and totals["span_seconds"] < DAY_SECONDS)


def stats(usage: Row, is_blind: bool = False) -> list[Stat]:
    """Return the four figures of the totals, or of one workload."""
    saved, rate, lost = usage["saved_usd"], usage["token_hit_rate"], usage["lost_usd"]
    lacking = "both" if usage["unknown_requests"] else "price"
    why = say(f"stat.lacks_{'fields' if rate is None else lacking}")
    possible = usage["could_save_usd"] or (None if is_blind else usage["could_save_usd"])
    is_partial = rate is not None and usage["unknown_share"] > value("blind_share")
    known_share = 1 - (usage["unknown_share"] or 0)
    rate_note = joined(
        phrase("stat.partial_rate" if is_partial else "stat.rate_note", usage, share=known_share),
        usage["break_even_hit_rate"] and phrase("stat.break_even", usage),
    )
    cause = usage["top_cause"] and continued(say(f"cause.{usage['top_cause']}"))
    figures = {
        "saved": (usd_text(saved), why if saved is None else phrase("stat.saved_note", usage)),
        "possible": (
            usd_text(possible),
            joined(
                phrase("stat.possible_note", usage)
                if possible
                else say("stat.unseen" if possible is None else "stat.no_finding"),
                not possible and usage["weak_saving_usd"] and phrase("stat.weak_note", usage),
            ),
        ),
        "lost": (
            usd_text(lost),
            joined(
                say("stat.unseen" if lost is None else "stat.lost_note"),
                cause and say("stat.top_cause", cause=cause),
            ),
        ),
        "hit_rate": (
            percent_text(rate) if known_share >= 0.5 else UNKNOWN,
            why if rate is None else rate_note,
        ),
    }
    return [Stat(say(f"stat.{key}"), *texts) for key, texts in figures.items()]


def _advice(finding: Row, commands: Commands, is_repeated: bool) -> Advice:
    is_firm = finding["confidence"] == "firm"
    amount, saving = None, ""
    if finding["saving_usd"] is not None:
        amount = phrase("finding.amount" if is_firm else "finding.weak_amount", finding)
        key = "began" if finding["began_at"] else "in_period" if is_firm else "weak_in_period"
        is_projected = abs(finding["days"] / 30 - 1) > value("notable_share")
        spread = (finding["high_30d_usd"] or 0) - (finding["low_30d_usd"] or 0)
        saving = joined(
            (is_projected or key == "began") and phrase(f"finding.{key}", finding),
            is_projected
            and phrase("finding.projected", span_seconds=finding["days"] * DAY_SECONDS),
            is_firm
            and spread > value("notable_share") * finding["saving_30d_usd"]
            and phrase("finding.range", finding),
        )
    share = finding["share_of_input"]
    evidence = amount and finding["evidence"] and say(f"evidence_meaning.{finding['evidence']}")
    title = phrase("finding.on_model", finding) if is_repeated else finding["headline"]
    return Advice(
        finding["workload"],
        continued(title) if finding["workload"] else title,
        amount,
        saving,
        joined(
            finding["model"]
            and phrase(f"finding.{'share' if share else 'model'}", finding, share=share),
            is_firm and evidence,
            # `saving` has said what the figure is projected from.
            (finding["caveat"] or "").removesuffix(say("plan.note.short")).strip(),
        ),
        finding["action"],
        say("finding.confirm", confirm_with=continued(sign))
        if (sign := finding["confirm_with"])
        else "",
        finding["example_request_id"] and commands.line("explain", finding["example_request_id"]),
        is_firm,
        finding["workloads"],
    )


def loss(cause: Row) -> Loss:
    detail = cause["top_detail"] and say(f"detail.{cause['top_detail']}")
    is_guessed = (cause["inferred_share"] or 0) > value("blind_share")
    return Loss(
        say(f"cause.{cause['cause']}"),
        joined(
            say(f"cause_meaning.{cause['cause']}"),
            detail and say("losses.detail", detail=detail),
            is_guessed and phrase("losses.guessed", cause),
        ),
        usd_text(cause["lost_usd"]),
        percent_text(cause["share"]) if cause["share"] else "",
    )


def _notice(totals: Row) -> str | None:
    if totals["has_nothing_new"] and totals["newest_at"]:
        return phrase("period.stale", totals)
    return phrase("period.old", totals) if totals["age_days"] else None


def _changes(number: int) -> str:
    """Count changes in words, as a sentence does not open with a digit."""
    return sentences().get(f"changes.{number}") or plural(number, "change")


def _opportunity(totals: Row, unseen: str | None) -> str:
    """Say what more could be saved. Only firm findings get a figure."""
    if firm := totals["firm_findings"]:
        key = "more" if (totals["saved_usd"] or 0) > 0 else "firm"
        return phrase(f"opportunity.{key}", totals, changes=_changes(firm))
    if unseen:
        return unseen
    if weak := totals["weak_findings"]:
        return phrase("opportunity.weak", changes=_changes(weak))
    is_costly = (totals["lost_usd"] or 0) > value("blind_share") * (totals["input_usd"] or 0)
    key = "small" if totals["small_findings"] else "no_remedy" if is_costly else "none"
    return phrase(f"opportunity.{key}", totals)


def _change(change: Row) -> str:
    """Rates lead, as a last day may be partial."""
    now, before, step = change["current"], change["previous"], change["hit_rate_change"]
    periods = {
        name: phrase("change.day" if change["days"] == 1 else "change.days", period | change)
        for name, period in (("now", now), ("before", before))
    }
    if step is None:
        key = "requests"
    else:
        same = percent_text(now["token_hit_rate"]) == percent_text(before["token_hit_rate"])
        key = "held" if same or abs(step) < 0.01 else "rose" if step > 0 else "fell"
    earlier = {f"earlier_{name}": figure for name, figure in before.items()}
    return phrase(f"change.{key}", now | earlier | periods)


def _store_caveats(report: Report) -> Iterator[Note]:
    totals, commands = report.totals, report.commands
    if totals["earliest_day"]:
        saved = totals["earlier_saved_usd"]
        key = "unpriced" if saved is None else "cost" if saved < 0 else "saved"
        held = phrase(f"earlier.{'requests' if totals['requests'] else 'usage'}", totals)
        command = commands.report("since", ("since", str(totals["earliest_day"])))
        yield Note(phrase(f"earlier.{key}", held=held, size_usd=abs(saved or 0)), command)
    if totals["rejected_records"]:
        yield Note(phrase("caveat.rejected", totals), commands.query("from rejects"))
    if totals["stray_requests"]:
        yield Note(phrase("caveat.strays", totals), commands.query("from strays"))


def _fixes(fixes: list[Row]) -> Iterator[str]:
    if len(fixes) > 1:
        yield say("fixes.total", total=usd_text(total(fixes, "realised_usd")))
    yield from (cell("message", row["message"]) for row in fixes)
