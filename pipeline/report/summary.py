"""The few lines that a run prints: the answer, why requests missed, and what to change."""

import re
from collections.abc import Iterator

import click

from ..terminal import filled, printable
from ..wording import count_text, say
from .answers import Answers
from .phrasing import joined, phrase

COMMAND = re.compile("`[^`]*--store=[^`]*`")
SHOWN_CAUSES = 5
SHOWN_ITEMS = 3
TOKENS = {
    "uncached": "uncached",
    "read": "cache_read",
    "written": "cache_write",
    "output": "output",
}


def summary(answers: Answers, width: int) -> Iterator[str]:
    """Yield lines with click's styles, which it drops where there is no terminal."""

    def paragraph(text: str, first: str = "") -> str:
        return filled(printable(text), width, first, COMMAND)

    totals = answers.report.totals
    if answers.notice:
        yield click.style(answers.notice, bold=True)
    yield click.style(paragraph(f"{answers.headline}. {answers.opportunity}"), bold=True)
    if answers.workloads:
        key = "summary.totals" if totals["requests"] else "summary.invoiced"
        yield paragraph(phrase(key, totals, period=answers.period, rate=answers.stats[-1].value))
    if totals["cache_read_tokens"] is not None:
        counts = {word: count_text(totals[f"{name}_tokens"]) for word, name in TOKENS.items()}
        yield paragraph(say("summary.tokens", **counts))

    if causes := answers.causes(SHOWN_CAUSES):
        yield _heading(answers.losses_title)
        yield from (f"{cause.amount:>9} {cause.share:>6}  {cause.name}" for cause in causes)

    if answers.findings or answers.next_step or answers.small_findings:
        yield _heading(say("section.changes"))
    for number, item in enumerate(answers.findings[:SHOWN_ITEMS], 1):
        title = f"{item.workload}: {item.title}." if item.workload else f"{item.title}."
        saves = item.amount and say(
            "finding.saves" if item.is_firm else "finding.might_save", amount=item.amount
        )
        yield paragraph(joined(title, saves, item.saving), f"  {number}. ")
        yield click.style(paragraph(item.action, "     "), dim=True)
    yield from _more(len(answers.findings))
    if answers.next_step:
        yield paragraph(answers.next_step.text, "  -  ")
    if answers.small_findings and len(answers.findings) < SHOWN_ITEMS:
        yield paragraph(answers.small_findings, "  -  ")

    alerts = [
        joined(alert.workload and f"{alert.workload}:", alert.message)
        for alert in answers.alerts
        if alert.is_open
    ]
    for name, lines in {
        "alerts": alerts,
        "fixes": answers.fixes,
        "invoice": answers.invoice,
    }.items():
        if lines:
            yield _heading(say(f"section.{name}"))
            yield from (
                paragraph(line, "  ! " if name == "alerts" else "  ")
                for line in lines[:SHOWN_ITEMS]
            )
            yield from _more(len(lines))

    for config_lines in filter(None, (row["config_lines"] for row in answers.report.invoices)):
        yield f"  {say('invoice_gap.config')}"
        yield from (f"    {printable(line)}" for line in config_lines.splitlines())

    if notes := [note.text for note in answers.caveats if not note.command]:
        yield "\n" + click.style(paragraph(" ".join(notes)), dim=True)
    for note in answers.caveats:
        if note.command:
            yield f"\n{paragraph(note.text)}\n  {note.command}"


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _more(items: int) -> Iterator[str]:
    if items > SHOWN_ITEMS:
        yield click.style(f"     {phrase('summary.more', count=items - SHOWN_ITEMS)}", dim=True)
