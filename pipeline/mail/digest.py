"""The digest of a report, as a message with a plain-text part and an HTML part."""

from collections.abc import Sequence
from email import policy
from email.message import EmailMessage, MIMEPart
from pathlib import Path
from typing import cast

import css_inline
import jinja2

from ..config import Email
from ..report import wording
from ..report.data import Report
from ..report.formatting import plural
from ..report.markup import environment
from .pictures import Picture, draw

# Gmail clips at about 100 KB, and headers are still to come. An attached dashboard does not count.
MAX_BYTES = 99_000
SHOWN = {"alerts": 6, "findings": 3, "causes": 4, "workloads": 10}
# Seven-bit text passes through every server unchanged.
POLICY = policy.SMTP.clone(cte_type="7bit")

Filters = Sequence[tuple[str, str]]


def compose(report: Report, filters: Filters, page: str, settings: Email) -> EmailMessage:
    """Return the digest, with no sender or recipient yet."""
    pictures = draw(report)
    message = _body(report, filters, settings, pictures)
    while pictures and len(message.as_bytes()) > MAX_BYTES:
        pictures.popitem()
        message = _body(report, filters, settings, pictures)
    if settings.attach_dashboard:
        message.add_attachment(page, subtype="html", filename="dashboard.html", cte="base64")
    return message


def subject(report: Report) -> str:
    alerts = sum(alert.is_open for alert in report.alerts)
    headline = wording.headline(report)
    return f"{plural(alerts, 'alert')}. {headline}" if alerts else headline


def _body(
    report: Report, filters: Filters, settings: Email, pictures: dict[str, Picture]
) -> EmailMessage:
    templates = environment().overlay(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(),
    )
    context = {
        "report": report,
        "totals": report.totals,
        "caveats": " ".join(report.caveats),
        # Caveats come last, unless the totals count calls twice.
        "is_doubled": bool(report.totals.overlap_requests),
        "alerts": report.alerts,
        "findings": report.actions,
        "shown": SHOWN,
        "filters": filters,
        "pictures": pictures,
        "is_attached": settings.attach_dashboard,
        "dashboard_url": settings.dashboard_url,
    }
    html = templates.get_template("digest.html").render(context)
    message = EmailMessage(POLICY)
    message["Subject"] = subject(report)
    message.set_content(templates.get_template("digest.txt").render(context))
    message.add_alternative(css_inline.inline(html), subtype="html")
    html_part = cast(MIMEPart, message.get_body(("html",)))
    for picture in pictures.values():
        html_part.add_related(
            picture.png, "image", "png", cid=f"<{picture.content_id}>", disposition="inline"
        )
    return message
