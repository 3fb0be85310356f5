"""The few lines that a run prints: the answer, why requests missed, and what to change."""

import textwrap
from collections.abc import Iterator

import click

from ..terminal import printable
from . import wording
from .data import Finding, Report
from .formatting import count, error, label, percent, plural, usd

SHOWN_CAUSES = 4
SHOWN_FINDINGS = 3
SHOWN_ALERTS = 2


def summary(report: Report, width: int) -> Iterator[str]:
    """Yield lines with click's styles, which it drops where there is no terminal."""

    def paragraph(text: str, indent: str = "", first: str | None = None) -> str:
        return textwrap.fill(
            printable(text),
            width,
            initial_indent=indent if first is None else first,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    totals = report.totals
    answer = f"{wording.headline(report)}. {wording.opportunity(report)}"
    yield click.style(paragraph(answer), bold=True)
    if totals.requests:
        yield paragraph(
            f"{wording.period(totals)}: {plural(totals.requests, 'request')}, hit rate "
            f"{percent(totals.token_hit_rate)}, input bill {usd(totals.input_usd)}."
        )
    if totals.cache_read_tokens is not None:
        yield paragraph(
            f"Tokens: {count(totals.uncached_tokens)} uncached, {count(totals.cache_read_tokens)} "
            f"read, {count(totals.cache_write_tokens)} written, "
            f"{count(totals.output_tokens)} out."
        )

    if report.causes:
        yield _heading(f"Lost to misses: {usd(totals.lost_usd)} (a ceiling, not a saving)")
    for cause in report.causes[:SHOWN_CAUSES]:
        detail = f", mostly {wording.DETAILS[cause.top_detail]}" if cause.top_detail else ""
        is_inferred = (cause.inferred_share or 0) >= 0.01
        inferred = f" ({percent(cause.inferred_share)} inferred)" if is_inferred else ""
        figures = f"{usd(cause.lost_usd):>9} {percent(cause.share) if cause.share else '':>6}"
        yield f"{figures}  {wording.cause_name(cause.cause)}{detail}{inferred}"
    yield from _more(len(report.causes) - SHOWN_CAUSES)

    if report.findings:
        yield _heading("What to change")
    for number, finding in enumerate(report.actions[:SHOWN_FINDINGS], 1):
        yield paragraph(_finding(finding), "     ", f"  {number}. ")
        yield click.style(paragraph(finding.action, "     "), dim=True)
    yield from _more(len(report.actions) - SHOWN_FINDINGS)
    if totals.small_findings and len(report.actions) < SHOWN_FINDINGS:
        yield paragraph(wording.small_changes(totals), "  ")

    alerts = [alert for alert in report.alerts if alert.is_open]
    if alerts:
        yield _heading("Alerts")
    for alert in alerts[:SHOWN_ALERTS]:
        name = f"{label(alert.workload)}: " if alert.workload else ""
        yield paragraph(name + alert.message, "    ", "  ! ")
    yield from _more(len(alerts) - SHOWN_ALERTS)

    if report.caveats:
        yield "\n" + click.style(paragraph(" ".join(report.caveats)), dim=True)


def _finding(finding: Finding) -> str:
    words = f"{label(finding.workload)}: {wording.continued(finding.headline)}"
    if finding.saving_usd is None:
        words += f" for {label(finding.model)}"
    else:
        verb = "Might save up to" if finding.confidence == "weak" else "Saves"
        words += (
            f". {verb} {usd(finding.saving_30d_usd)} per 30 days "
            f"({percent(finding.share_of_input)} of its input cost on {label(finding.model)})"
        )
        if finding.model_error is not None:
            words += f"; the model is within {error(finding.model_error)} of this bill"
    return f"{words}. {finding.caveat or ''}"


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _more(hidden: int) -> Iterator[str]:
    if hidden > 0:
        yield click.style(f"     and {count(hidden)} more", dim=True)
