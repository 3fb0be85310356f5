"""The page's tables: each some rows under the sentence that they show."""

from collections.abc import Sequence
from typing import NamedTuple

from ..analysis.literals import literal
from ..wording import say, sentences
from .answers import loss
from .figures import Report, Row, summed, total
from .phrasing import cell, continued, joined, phrase
from .queries import BY_WORKLOAD, OVERALL, of_workload

SHOWN_ROWS = 8
SEEN = ("body", "key", "session", "provider")
CHECKS = ("is_long_enough", "beats_break_even", "has_volume", "is_routed_well", "logs_cache_fields")
TOKEN_CLASSES = {
    "read": ("cache_read_tokens", "read_usd", "read"),
    "write": ("cache_write_tokens", "write_usd", "write"),
    "uncached": ("uncached_tokens", "uncached_usd", "plain"),
    "output": ("output_tokens", "output_usd", "plain"),
}


class Bars(NamedTuple):
    """A bar for each row's figure in `column`. A row may have a `colour` of its own."""

    column: str
    colour: str = "plain"
    longest: float | None = None


class Table(NamedTuple):
    """Each row has a `name`, perhaps a `note`, and the `figures`.

    `sql` gives the same figures from the views. `is_sampled` limits it to the last requests.
    """

    title: str
    note: str
    sql: str
    rows: Sequence[Row]
    figures: Sequence[str]
    bars: Bars | None = None
    is_sampled: bool = False
    config_lines: str | None = None

    def length(self, row: Row) -> float:
        assert self.bars
        longest = self.bars.longest or max(each[self.bars.column] or 0 for each in self.rows)
        return float((row[self.bars.column] or 0) / longest) if longest else 0.0


def causes(rows: list[Row], workload: str | None = None) -> Table | None:
    if not rows:
        return None
    first = loss(rows[0])
    size = "lost_tokens" if rows[0]["lost_usd"] is None else "lost_usd"
    misses = "from misses" if workload is None else of_workload("from misses", workload)
    return Table(
        say(
            "causes.title" if first.share else "causes.unpriced",
            cause=continued(first.name),
            share=first.share,
        ),
        say("causes.note"),
        f"select cause, sum({size}) as {size}, count(*) as misses {misses} "
        f"group by all order by {size} desc",
        [
            row | {"name": words.name, "note": words.meaning, "misses": row["requests"]}
            for row, words in zip(rows, map(loss, rows), strict=True)
        ],
        (size, "misses"),
        Bars(size, "lost"),
    )


def factors(rows: list[Row], workload: str | None = None) -> Table | None:
    if not rows:
        return None
    named = []
    for row in rows[:6]:
        # An agent's log may name an event that has no wording yet.
        event = sentences().get(f"factor.{row['factor']}", row["factor"])
        note = joined(phrase("factors.count", row), not row["cause"] and say("factors.association"))
        name = phrase("factors.after", event=event)
        named.append(row | {"event": event, "name": name, "note": note})
    return Table(
        phrase("factors.title", named[0]),
        say("factors.note"),
        of_workload(BY_WORKLOAD["factors"][0], workload),
        named,
        ("miss_rate", "other_rate", "excess_usd"),
    )


def lifetimes(rows: list[Row]) -> Table | None:
    rows = [row for row in rows if row["lifetime_seconds"] is not None][:5]
    if not rows:
        return None
    odd = [row for row in rows if row["lifetime_seconds"] < row["ttl_seconds"]]
    # Gaps are measured in bands, so a cache may seem to outlast its TTL by one of them.
    odd += [row for row in rows if row["lifetime_seconds"] >= 2 * row["ttl_seconds"]]
    return Table(
        phrase("lifetimes.odd", odd[0]) if odd else say("lifetimes.title"),
        say("lifetimes.note"),
        OVERALL["lifetimes"],
        [row | {"name": row["model"], "note": row["provider"]} for row in rows],
        ("ttl_seconds", "lifetime_seconds", "inside_rate"),
    )


def token_classes(totals: Row) -> Table:
    rows = [
        {
            "name": say(f"class.{name}"),
            "colour": colour,
            "total_usd": None if totals[tokens] is None else totals[usd],
            "all_tokens": totals[tokens],
        }
        for name, (tokens, usd, colour) in TOKEN_CLASSES.items()
    ]
    sums = (f"sum({name}) as {name}" for *names, _ in TOKEN_CLASSES.values() for name in names)
    return Table(
        phrase("class.unpriced" if totals["total_usd"] is None else "class.title", totals),
        say("class.note"),
        f"select {', '.join(sums)} from spend",
        rows,
        ("total_usd", "all_tokens"),
        Bars("total_usd", longest=totals["total_usd"]),
    )


def spend(rows: list[Row], dimension: str, totals: Row) -> Table | None:
    """Return the bill by provider, model or team, where there is more than one."""
    if len(rows) < 2 or totals["total_usd"] is None:
        return None
    shown = [row | {"name": row[dimension] or say(f"spend.no_{dimension}")} for row in rows]
    if len(rows) > SHOWN_ROWS:
        others = rows[SHOWN_ROWS - 1 :]
        name = phrase("spend.others", count=len(others))
        shown[SHOWN_ROWS - 1 :] = [summed(others) | {"name": name}]
    share = rows[0]["total_usd"] / totals["total_usd"] if totals["total_usd"] else None
    return Table(
        phrase(f"spend.{dimension}", shown[0], share=share),
        say("spend.note"),
        f"select {dimension}, sum(total_usd) as total_usd, sum(saved_usd) as saved_usd "
        "from spend group by all order by total_usd desc",
        shown,
        ("total_usd", "saved_usd"),
        Bars("total_usd"),
    )


def invoice(row: Row) -> Table | None:
    """Return the steps from the logs' cost to what one provider billed."""
    if row["billed_usd"] is None or not row["computed_usd"]:
        return None
    steps = ("computed_usd", "missing_traffic_usd", "price_difference_usd", "billed_usd")
    return Table(
        phrase("invoice_gap.title", row),
        phrase("invoice_gap.note", row),
        f"select {', '.join(steps)} from invoices where provider = {literal(row['provider'])}",
        [{"name": say(f"invoice_gap.{step}"), "amount_usd": row[step]} for step in steps],
        ("amount_usd",),
        config_lines=row["config_lines"],
    )


def limits(rows: list[Row]) -> Table | None:
    if not rows:
        return None
    headroom = rows[0]["headroom_share"]
    return Table(
        phrase("limits.over" if headroom < 0 else "limits.under", rows[0], share=abs(headroom)),
        say("limits.note"),
        OVERALL["limits"],
        [
            row | {"name": cell("model", row["model"]), "note": row["account"] or row["provider"]}
            for row in rows[:6]
        ],
        ("prompt_tokens", "counted_tokens", "headroom_share"),
    )


def first_tokens(rows: list[Row]) -> Table | None:
    if not rows:
        return None
    return Table(
        phrase("first_tokens.title", rows[0]),
        say("first_tokens.note"),
        OVERALL["first_tokens"],
        [row | {"name": row["workload"], "note": row["model"]} for row in rows[:6]],
        ("hit_seconds", "miss_seconds"),
        is_sampled=True,
    )


def evidence(rows: list[Row]) -> Table | None:
    if not (requests := total(rows, "requests")):
        return None
    seen = sum(row["requests"] for row in rows if row["evidence"] in SEEN)
    return Table(
        phrase("trust.evidence", share=seen / requests),
        say("trust.evidence_note"),
        OVERALL["evidence"],
        [
            {
                "name": say(f"evidence.{row['evidence']}"),
                "note": say(f"evidence_meaning.{row['evidence']}"),
                "requests": row["requests"],
            }
            for row in rows
        ],
        ("requests",),
        Bars("requests", longest=requests),
    )


def rejects(report: Report) -> Table | None:
    if not (rows := report.overall["rejects"]):
        return None
    return Table(
        phrase("caveat.rejected", report.totals).rstrip("."),
        say("trust.rejects_note"),
        OVERALL["rejects"],
        [row | {"name": row["reason"], "note": row["example"]} for row in rows],
        ("records",),
    )


def deployments(rows: list[Row]) -> Table | None:
    rates = [row["token_hit_rate"] for row in rows if row["token_hit_rate"] is not None]
    if len(rates) < 2:
        return None
    return Table(
        phrase(
            "deployments.title", low_rate=min(rates), high_rate=max(rates), deployments=len(rows)
        ),
        say("deployments.note"),
        of_workload(BY_WORKLOAD["deployments"][0], rows[0]["workload"]),
        [row | {"name": row["deployment"]} for row in rows[:SHOWN_ROWS]],
        ("token_hit_rate", "requests"),
        Bars("token_hit_rate", "read", 1),
    )


def checks(own: dict[str, list[Row]], model: Row) -> Table | None:
    found, sql = _of_model(own, "checks", model)
    answers = {name: row[name] for row in found for name in CHECKS}
    if set(answers.values()) <= {"unknown"}:
        return None
    failed = list(answers.values()).count("no")
    key = "failed" if failed else "unknown" if "unknown" in answers.values() else "passed"
    return Table(
        phrase(f"checks.{key}", count=failed),
        say("checks.note"),
        sql,
        [{"name": say(f"checks.{name}"), "answer": answer} for name, answer in answers.items()],
        ("answer",),
    )


def policies(own: dict[str, list[Row]], model: Row) -> Table | None:
    """Return what each setting costs once the plan's fixes are made, so none argues with it."""
    rows, sql = _of_model(own, "policies", model)
    if len(rows) < 2:
        return None
    planned = max(rows, key=lambda row: row["is_planned"])
    is_fixed = any(abs((row["planned_input_usd"] or 0) - row["input_usd"]) > 1e-9 for row in rows)
    error = total(_of_model(own, "errors", model)[0], "cost_error")
    mark = {"note": say("policies.planned"), "colour": "possible"}
    return Table(
        phrase("policies.keep" if planned["policy"] == "current" else "policies.switch", planned),
        joined(
            phrase("policies.fixed" if is_fixed else "policies.note", model),
            planned is not rows[0] and say("policies.not_cheapest"),
            error is not None and phrase("policies.error", error=max(abs(error), 0.001)),
        ),
        sql,
        [row | {"name": row["description"]} | (mark if row["is_planned"] else {}) for row in rows],
        ("planned_input_usd",),
        Bars("planned_input_usd"),
    )


def _of_model(own: dict[str, list[Row]], table: str, model: Row) -> tuple[list[Row], str]:
    """Return one model's rows of a workload's table, and the query for them."""
    names = {"provider": model["provider"], "model": model["model"]}
    rows = [row for row in own[table] if names.items() <= row.items()]
    return rows, of_workload(BY_WORKLOAD[table][0], model["workload"], **names)
