"""The dashboard: one HTML file that holds its scripts, styles and figures."""

import datetime
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup

from ..analysis import Warehouse
from ..wording import say, sentences
from . import charts, panels
from .answers import Answers, answer, headline, stats
from .caveats import Note, caveats
from .commands import Commands
from .details import Details, gather_details
from .frames import Report, Row, rolled_up
from .markup import environment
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
    select * exclude (could_save_30d_usd, weak_saving_usd) from (
        select workload, sum(requests) as requests,
        sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
        sum(input_usd) as input_usd, sum(saved_usd) as saved_usd from hourly_usage group by all
    )
    left join (select workload, sum(lost_usd) as lost_usd from misses group by all) using (workload)
    left join report_savings using (workload) order by input_usd desc
"""

Panels = list[panels.Table | Figure | None]


class WorkloadTable(NamedTuple):
    """`folded` are the rows past the limit, which only a search shows, and `others` their sum."""

    title: str
    listed: pl.DataFrame
    folded: list[list[str]]
    others: Row | None
    figures: list[str] = WORKLOAD_FIGURES
    sql: str = WORKLOAD_SQL


class Page(NamedTuple):
    """`sections` has those with something to show, in order, each with its panels."""

    commands: Commands
    details: Details
    sections: dict[str, Panels]
    workloads: WorkloadTable
    limits_of_trust: list[Note]


def render(warehouse: Warehouse, report: Report, is_one_off: bool = False) -> str:
    """Return the dashboard for a report that was gathered from this warehouse."""
    answers, details = answer(report), gather_details(warehouse, report)
    page = Page(
        report.commands,
        details,
        _sections(answers, details),
        _workload_table(report),
        _limits_of_trust(answers, details),
    )
    words = {name: say(f"dialog.{name}") for name in ("copy", "copied", "selected")}
    context = {
        "report": report,
        "answers": answers,
        "page": page,
        "is_one_off": is_one_off,
        "made_at": datetime.datetime.now(datetime.UTC),
        "glossary": {
            key.removeprefix("glossary."): meaning
            for key, meaning in sentences().items()
            if key.startswith("glossary.")
        },
        "script_data": {
            "baseLayout": BASE_LAYOUT,
            "folded": page.workloads.folded,
            "words": words | {"matches": sentences()["workloads.matches"]},
            "workloadCommand": report.commands.report("workload"),
        },
    }
    template = environment().get_template("workload.html")
    featured = report.workloads.sort("priority").head(len(details.workloads))
    views = {
        row["workload"]: Markup(template.render(page=page, view=_view(row, answers, details)))
        for row in featured.iter_rows(named=True)
    }
    while True:
        html = environment().get_template("dashboard.html").render(context, views=views)
        excess = len(html.encode()) - MAX_BYTES
        if excess <= 0 or not views:
            return html
        # The lightest workloads give up their own view, and keep their row in the table.
        while excess > 0 and views:
            excess -= len(views.popitem()[1].encode())


def _sections(answers: Answers, details: Details) -> dict[str, Panels]:
    report, overall = answers.report, details.overall
    sections: dict[str, Panels] = {}
    if answers.findings or answers.fixes:
        sections["changes"] = []
    misses = [
        panels.causes(report.causes),
        charts.losses(report),
        charts.gaps(overall["gaps"], details),
        panels.lifetimes(overall["lifetimes"]),
        panels.factors(overall["factors"]),
    ]
    if any(misses):
        sections["misses"] = misses
    if report.workloads.height:
        sections["money"] = [
            charts.waterfall(report),
            charts.trend(report),
            *map(panels.invoice, report.invoices.iter_rows(named=True)),
            panels.token_classes(report.totals),
            *(panels.spend(overall[by], by, report.totals) for by in ("team", "model", "provider")),
            panels.limits(details),
            panels.first_tokens(details),
        ]
    if report.totals["requests"]:
        sections["workloads"] = []
    sections["trust"] = [panels.evidence(details), panels.rejects(details, report)]
    return sections | {"words": []}


def _workload_table(report: Report) -> WorkloadTable:
    rows, is_listed = report.workloads, pl.col("priority") <= LISTED_WORKLOADS
    title = ""
    if rows.height:
        top = rows.row(0, named=True)
        key = "one" if rows.height == 1 else "busiest" if top["input_usd"] is None else "costliest"
        title = phrase(f"workloads.{key}", top, workloads=rows.height)
    rest = rows.filter(~is_listed)
    folded = [
        [
            row["workload"],
            *(cell(name, row[name]) for name in WORKLOAD_FIGURES),
            say(f"cause.{row['top_cause']}") if row["top_cause"] else "",
        ]
        for row in rest.iter_rows(named=True)
    ]
    others = rolled_up(rest).row(0, named=True) | {"smaller_workloads": rest.height}
    return WorkloadTable(title, rows.filter(is_listed), folded, others if folded else None)


def _limits_of_trust(answers: Answers, details: Details) -> list[Note]:
    totals, fit = answers.report.totals, details.overall["backtest"].row(0, named=True)
    return [
        *(note for note in answers.caveats if not note.command),
        Note(phrase("page.fit" if fit["observed_input_usd"] else "page.untested", fit)),
        Note(phrase("page.prices", totals, checked_on=str(totals["prices_checked_on"]))),
    ]


def _view(workload: Row, answers: Answers, details: Details) -> dict[str, Any]:
    """Return what one workload's own view shows."""
    name = workload["workload"]
    own = details.workloads[name]
    billing = [Note(phrase("workloads.billing", workload))] if workload["billing"] != "api" else []
    models = [
        (model, [panels.policies(own["policies"], model), panels.checks(model)])
        for model in own["models"].head(SHOWN_MODELS).iter_rows(named=True)
    ]
    return {
        "name": name,
        "headline": headline(workload),
        "stats": stats(workload),
        "caveats": [*billing, *caveats(workload)],
        "alerts": [row for row in answers.alerts if row.workload == name and row.is_open],
        "findings": [row for row in answers.findings if name in row.workloads][:SHOWN_ITEMS],
        "fixes": answers.report.fixes.filter(workload=name)["message"].to_list(),
        "misses": [panels.causes(own["causes"], name), panels.factors(own["factors"], name)],
        "worst_misses": own["worst_misses"].rows(named=True),
        "models": [(model, items) for model, items in models if any(items)],
        "model_count": own["models"].height,
        "traffic": [
            charts.daily(own["days"], name),
            charts.gaps(own["gaps"], details, name),
            charts.uses(own["uses"], has_misses=own["causes"].height > 0),
            panels.deployments(own["deployments"]),
        ],
    }
