"""The digest of a report, as a message with a plain-text part and an HTML part."""

import re
from email import policy
from email.message import EmailMessage, MIMEPart
from pathlib import Path
from typing import Any, NamedTuple, cast

import css_inline
import jinja2

from ..report.answers import answer
from ..report.figures import Report
from ..report.markup import environment
from ..terminal import filled
from ..wording import plural, say
from .pictures import Picture, draw

# Gmail clips at about 100 KB, and headers are still to come. An attached dashboard does not count.
MAX_BYTES = 99_000
SHOWN = {"alerts": 6, "findings": 3, "fixes": 4, "causes": 5, "workloads": 10, "filters": 5}
CODE = re.compile(r"`[^`]*`")
TEXT_WIDTH = 72
# Seven-bit text passes through every server unchanged.
POLICY = policy.SMTP.clone(cte_type="7bit")


class Dashboard(NamedTuple):
    """The ways to the dashboard that this digest's readers may have."""

    attached: str | None
    url: str | None = None
    place: str | None = None


def compose(report: Report, notice: str | None, dashboard: Dashboard) -> EmailMessage:
    """Return the digest, with no sender or recipient yet. A `notice` comes before all else."""
    answers = answer(report)
    context = {
        "answers": answers,
        "report": report,
        "notice": notice,
        "dashboard": dashboard,
        "shown": SHOWN,
        "wrapped": wrapped,
    }
    alerts = sum(alert.is_open for alert in answers.alerts)
    counted = alerts and say("digest.alert_count", alerts=plural(alerts, "alert"))
    subject = " ".join(part for part in (notice, counted, answers.headline) if part)

    pictures = draw(report)
    message = _message(subject, context, pictures)
    while pictures and len(message.as_bytes()) > MAX_BYTES:
        pictures.popitem()
        message = _message(subject, context, pictures)
    if dashboard.attached:
        message.add_attachment(
            dashboard.attached, subtype="html", filename="dashboard.html", cte="base64"
        )
    # Folded at 78, a subject of about that length would begin on a new line, after a space.
    message.policy = POLICY.clone(max_line_length=200)
    return message


def wrapped(text: str, first: str = "") -> str:
    """Return a paragraph of plain text. Code stays on one line, so that it can be copied."""
    return filled(text, TEXT_WIDTH, first, CODE)


def _message(subject: str, context: dict[str, Any], pictures: dict[str, Picture]) -> EmailMessage:
    templates = environment().overlay(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(),
    )
    html = templates.get_template("digest.html").render(context, pictures=pictures)
    message = EmailMessage(POLICY)
    message["Subject"] = subject
    message.set_content(templates.get_template("digest.txt").render(context))
    message.add_alternative(css_inline.inline(html), subtype="html")
    html_part = cast(MIMEPart, message.get_body(("html",)))
    for picture in pictures.values():
        html_part.add_related(
            picture.png, "image", "png", cid=f"<{picture.content_id}>", disposition="inline"
        )
    return message
