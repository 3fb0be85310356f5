"""The dashboard: one HTML file that holds its scripts, styles and figures."""

import datetime
from typing import Any, NamedTuple

from markupsafe import Markup

from ..wording import say, sentences
from . import charts, panels
from .answers import Answers, answer, headline, stats
from .caveats import Note, caveats
from .figures import Report, Row, summed
from .markup import PLOTLY, environment, static
from .phrasing import cell, phrase
from .plotting import BASE_LAYOUT, Figure

MAX_BYTES = 6_900_000
LISTED_WORKLOADS = 500
SHOWN_MODELS = 3
SHOWN_ITEMS = 5
WORKLOAD_FIGURES = [
    "requests",
    "token_hit_rate",
    "input_usd",
    "saved_usd",
    "lost_usd",
    "could_save_usd",
]
WORKLOAD_SQL = """
    select workload, requests, cache_read_tokens / nullif(known_prompt_tokens, 0) as token_hit_rate,
    input_usd, saved_usd, lost_usd, could_save_usd from report_workloads
"""

Panels = list[panels.Table | Figure | None]


class WorkloadTable(NamedTuple):
    """`folded` are the rows past the limit, which only a search shows, and `others` their sum."""

    title: str
    listed: list[Row]
    folded: list[list[str]]
    others: Row | None
    figures: list[str] = WORKLOAD_FIGURES
    sql: str = WORKLOAD_SQL


def render(report: Report, is_one_off: bool = False) -> bytes:
    """Return the dashboard for a report."""
    answers, table = answer(report), _workload_table(report.workloads)
    words = {name: say(f"dialog.{name}") for name in ("copy", "copied", "selected")}
    context = {
        "report": report,
        "answers": answers,
        "sections": _sections(answers),
        "table": table,
        "limits_of_trust": _limits_of_trust(answers),
        "is_one_off": is_one_off,
        "made_at": datetime.datetime.now(datetime.UTC),
        "glossary": {
            key.removeprefix("glossary."): meaning
            for key, meaning in sentences().items()
            if key.startswith("glossary.")
        },
        "script_data": {
            "baseLayout": BASE_LAYOUT,
            "folded": table.folded,
            "words": words | {"matches": sentences()["workloads.matches"]},
            "workloadCommand": report.commands.report("workload"),
        },
    }
    template = environment().get_template("workload.html")
    rows = {row["workload"]: row for row in report.workloads}
    views = {
        name: Markup(template.render(report=report, view=_view(rows[name], answers)))
        for name in report.featured
    }
    while True:
        html = environment().get_template("dashboard.html").render(context, views=views).encode()
        excess = len(html) + len(static(PLOTLY)) - MAX_BYTES
        if excess <= 0 or not views:
            # Put in last, as Jinja would copy its 5 MB several times over.
            return html.replace(b"<!--plotly-->", static(PLOTLY), 1)
        # The lightest workloads give up their own view, and keep their row in the table.
        while excess > 0 and views:
            excess -= len(views.popitem()[1].encode())


def _sections(answers: Answers) -> dict[str, Panels]:
    """Return the sections that have something to show, in order, each with its panels."""
    report, overall = answers.report, answers.report.overall
    sections: dict[str, Panels] = {}
    if answers.findings or answers.fixes:
        sections["changes"] = []
    misses = [
        panels.causes(report.causes),
        charts.losses(report),
        charts.gaps(overall["gaps"], report),
        panels.lifetimes(overall["lifetimes"]),
        panels.factors(overall["factors"]),
    ]
    if any(misses):
        sections["misses"] = misses
    if report.workloads:
        sections["money"] = [
            charts.waterfall(report),
            charts.trend(report),
            *map(panels.invoice, report.invoices),
            panels.token_classes(report.totals),
            *(panels.spend(overall[by], by, report.totals) for by in ("team", "model", "provider")),
            panels.limits(overall["limits"]),
            panels.first_tokens(overall["first_tokens"]),
        ]
    if report.totals["requests"]:
        sections["workloads"] = []
    sections["trust"] = [panels.evidence(overall["evidence"]), panels.rejects(report)]
    return sections | {"words": []}


def _workload_table(rows: list[Row]) -> WorkloadTable:
    title = ""
    if rows:
        key = "busiest" if rows[0]["input_usd"] is None else "costliest"
        title = phrase(f"workloads.{key if rows[1:] else 'one'}", rows[0], workloads=len(rows))
    rest = [row for row in rows if row["priority"] > LISTED_WORKLOADS]
    folded = [
        [
            row["workload"],
            *(cell(name, row[name]) for name in WORKLOAD_FIGURES),
            say(f"cause.{row['top_cause']}") if row["top_cause"] else "",
        ]
        for row in rest
    ]
    listed = [row for row in rows if row["priority"] <= LISTED_WORKLOADS]
    others = summed(rest) | {"smaller_workloads": len(rest)} if rest else None
    return WorkloadTable(title, listed, folded, others)


def _limits_of_trust(answers: Answers) -> list[Note]:
    totals, (fit,) = answers.report.totals, answers.report.overall["backtest"]
    return [
        *(note for note in answers.caveats if not note.command),
        Note(phrase("page.fit" if fit["observed_input_usd"] else "page.untested", fit)),
        Note(phrase("page.prices", totals, checked_on=str(totals["prices_checked_on"]))),
    ]


def _view(workload: Row, answers: Answers) -> dict[str, Any]:
    """Return what one workload's own view shows."""
    name, report = workload["workload"], answers.report
    own = report.featured[name]
    billing = [Note(phrase("workloads.billing", workload))] if workload["billing"] != "api" else []
    models = [
        (model, [panels.policies(own, model), panels.checks(own, model)])
        for model in own["models"][:SHOWN_MODELS]
    ]
    return {
        "name": name,
        "headline": headline(workload),
        "stats": stats(workload),
        "caveats": [*billing, *caveats(workload)],
        "alerts": [row for row in answers.alerts if row.workload == name and row.is_open],
        "findings": [row for row in answers.findings if name in row.workloads][:SHOWN_ITEMS],
        "fixes": [row["message"] for row in report.fixes if row["workload"] == name],
        "misses": [panels.causes(own["causes"], name), panels.factors(own["factors"], name)],
        "worst_misses": own["worst_misses"],
        "models": [(model, items) for model, items in models if any(items)],
        "model_count": len(own["models"]),
        "traffic": [
            charts.daily(own["days"], name),
            charts.gaps(own["gaps"], report),
            charts.uses(own["uses"], has_misses=bool(own["causes"])),
            panels.deployments(own["deployments"]),
        ],
    }
