"""The page's tables: each a frame under the sentence that it shows."""

from typing import NamedTuple

import polars as pl

from ..analysis.literals import literal
from ..wording import say, sentences
from .answers import loss
from .details import QUERIES, Details
from .frames import SUMMED, Report, Row, total
from .phrasing import cell, continued, joined, phrase

SHOWN_ROWS = 8
SEEN = ("body", "key", "session", "provider")
CHECKS = ("is_long_enough", "beats_break_even", "has_volume", "is_routed_well", "logs_cache_fields")
TOKEN_CLASSES = {
    "read": ("cache_read_tokens", "read_usd", "read"),
    "write": ("cache_write_tokens", "write_usd", "write"),
    "uncached": ("uncached_tokens", "uncached_usd", "plain"),
    "output": ("output_tokens", "output_usd", "plain"),
}


class Table(NamedTuple):
    """`rows` has a `name`, perhaps a `note`, a `bar` and its `colour`, and then the figures.

    `sql` gives the same figures from the views. `is_sampled` limits it to the last requests.
    """

    title: str
    note: str
    sql: str
    rows: pl.DataFrame
    is_sampled: bool = False
    config_lines: str | None = None


def of_workload(sql: str, workload: str | None, model: Row | None = None) -> str:
    """Return a query for one workload's rows of another query, or for one of its models'."""
    chosen = {"workload": workload} if workload is not None else {}
    chosen |= {name: model[name] for name in ("provider", "model")} if model else {}
    tests = " and ".join(
        f"{name} is null" if given is None else f"{name} = {literal(given)}"
        for name, given in chosen.items()
    )
    source = f"from ({sql})" if " group by " in sql or sql.startswith("select") else sql
    return f"{source} where {tests}" if tests else sql


def _bar(column: str, colour: str, longest: float | None = None) -> list[pl.Expr]:
    length = pl.col(column) / (longest or pl.col(column).max())
    return [length.fill_nan(None).alias("bar"), pl.lit(colour).alias("colour")]


def _named(rows: pl.DataFrame, names: list[str], notes: list[str] | None = None) -> pl.DataFrame:
    texts = {"name": names, "note": notes or [""] * len(names)}
    return rows.with_columns(pl.Series(key, column, pl.String) for key, column in texts.items())


def causes(rows: pl.DataFrame, workload: str | None = None) -> Table | None:
    if rows.is_empty():
        return None
    losses = [loss(row) for row in rows.rows(named=True)]
    named = _named(rows, [row.name for row in losses], [row.meaning for row in losses])
    key = "causes.title" if losses[0].share else "causes.unpriced"
    size = "lost_usd" if rows["lost_usd"].count() else "lost_tokens"
    return Table(
        say(key, cause=continued(losses[0].name), share=losses[0].share),
        say("causes.note"),
        f"select cause, sum({size}) as {size}, count(*) as misses "
        f"{of_workload('from misses', workload)} group by all order by {size} desc",
        named.select("name", "note", *_bar(size, "lost"), size, misses="requests"),
    )


def factors(rows: pl.DataFrame, workload: str | None = None) -> Table | None:
    rows = rows.head(6)
    if rows.is_empty():
        return None
    # An agent's log may name an event that has no wording yet.
    found = [
        row | {"event": sentences().get(f"factor.{row['factor']}", row["factor"])}
        for row in rows.rows(named=True)
    ]
    notes = [
        joined(
            phrase("factors.count", row),
            not row["cause"] and say("factors.association"),
        )
        for row in found
    ]
    named = _named(rows, [phrase("factors.after", row) for row in found], notes)
    return Table(
        phrase("factors.title", found[0]),
        say("factors.note"),
        f"{QUERIES['factors']} where workload is not distinct from {literal(workload)}",
        named.select("name", "note", "miss_rate", "other_rate", "excess_usd"),
    )


def lifetimes(rows: pl.DataFrame) -> Table | None:
    rows = rows.drop_nulls("lifetime_seconds").head(5)
    if rows.is_empty():
        return None
    share = pl.col("lifetime_seconds") / pl.col("ttl_seconds")
    # Gaps are measured in bands, so a cache may seem to outlast its TTL by one of them.
    odd = pl.concat([rows.filter(share < 1), rows.filter(share >= 2)]).rows(named=True)
    return Table(
        phrase("lifetimes.odd", odd[0]) if odd else say("lifetimes.title"),
        say("lifetimes.note"),
        QUERIES["lifetimes"],
        rows.select(
            "ttl_seconds", "lifetime_seconds", "inside_rate", name="model", note="provider"
        ),
    )


def token_classes(totals: Row) -> Table:
    rows = pl.DataFrame(
        [
            (
                say(f"class.{name}"),
                colour,
                None if totals[tokens] is None else totals[usd],
                totals[tokens],
            )
            for name, (tokens, usd, colour) in TOKEN_CLASSES.items()
        ],
        {"name": pl.String, "colour": pl.String, "total_usd": pl.Float64, "all_tokens": pl.Int64},
        orient="row",
    )
    sums = ", ".join(
        f"sum({name}) as {name}" for *names, _ in TOKEN_CLASSES.values() for name in names
    )
    return Table(
        phrase("class.unpriced" if totals["total_usd"] is None else "class.title", totals),
        say("class.note"),
        f"select {sums} from spend",
        rows.with_columns(_bar("total_usd", "", totals["total_usd"])[0]),
    )


def spend(rows: pl.DataFrame, dimension: str, totals: Row) -> Table | None:
    """Return the bill by provider, model or team, where there is more than one."""
    if rows.height < 2 or totals["total_usd"] is None:
        return None
    rows = rows.sort("total_usd", descending=True, nulls_last=True, maintain_order=True)
    shown = rows.head(SHOWN_ROWS if rows.height <= SHOWN_ROWS else SHOWN_ROWS - 1)
    names = [name or say(f"spend.no_{dimension}") for name in shown[dimension]]
    if (others := rows.slice(shown.height)).height:
        shown = pl.concat([shown, others.select(total(SUMMED))], how="diagonal")
        names.append(phrase("spend.others", count=others.height))
    share = shown["total_usd"][0] / totals["total_usd"] if totals["total_usd"] else None
    figures = ["total_usd", "saved_usd"]
    return Table(
        phrase(f"spend.{dimension}", share=share, name=names[0]),
        say("spend.note"),
        f"select {dimension}, sum(total_usd) as total_usd, sum(saved_usd) as saved_usd "
        "from spend group by all order by total_usd desc",
        _named(shown, names).select("name", *_bar("total_usd", "plain"), *figures),
    )


def invoice(row: Row) -> Table | None:
    """Return the steps from the logs' cost to what one provider billed."""
    if row["billed_usd"] is None or not row["computed_usd"]:
        return None
    steps = ("computed_usd", "missing_traffic_usd", "price_difference_usd", "billed_usd")
    names = [say(f"invoice_gap.{step}") for step in steps]
    return Table(
        phrase("invoice_gap.title", row),
        phrase("invoice_gap.note", row),
        f"select {', '.join(steps)} from invoices where provider = {literal(row['provider'])}",
        pl.DataFrame({"name": names, "amount_usd": [row[step] for step in steps]}),
        config_lines=row["config_lines"],
    )


def limits(details: Details) -> Table | None:
    rows = details.overall["limits"].head(6)
    if rows.is_empty():
        return None
    top = rows.row(0, named=True)
    headroom = top["headroom_share"]
    named = _named(
        rows,
        [cell("model", model) for model in rows["model"]],
        [
            account or provider or ""
            for account, provider in rows.select("account", "provider").rows()
        ],
    )
    return Table(
        phrase("limits.over" if headroom < 0 else "limits.under", top, share=abs(headroom)),
        say("limits.note"),
        QUERIES["limits"],
        named.select("name", "note", "prompt_tokens", "counted_tokens", "headroom_share"),
    )


def first_tokens(details: Details) -> Table | None:
    rows = details.overall["first_tokens"].head(6)
    if rows.is_empty():
        return None
    return Table(
        phrase("first_tokens.title", rows.row(0, named=True)),
        say("first_tokens.note"),
        QUERIES["first_tokens"],
        rows.select("hit_seconds", "miss_seconds", name="workload", note="model"),
        is_sampled=True,
    )


def evidence(details: Details) -> Table | None:
    rows = details.overall["evidence"]
    if rows.is_empty():
        return None
    words = [
        [say(f"{key}.{name}") for name in rows["evidence"]]
        for key in ("evidence", "evidence_meaning")
    ]
    seen = rows.filter(pl.col("evidence").is_in(SEEN))["share"].sum()
    return Table(
        phrase("trust.evidence", share=float(seen)),
        say("trust.evidence_note"),
        QUERIES["evidence"],
        _named(rows, *words).select("name", "note", *_bar("share", "plain", 1), "requests"),
    )


def rejects(details: Details, report: Report) -> Table | None:
    rows = details.overall["rejects"]
    if rows.is_empty():
        return None
    return Table(
        phrase("caveat.rejected", report.totals).rstrip("."),
        say("trust.rejects_note"),
        QUERIES["rejects"],
        rows.select("records", name="reason", note="example"),
    )


def deployments(rows: pl.DataFrame) -> Table | None:
    rates = rows["token_hit_rate"].drop_nulls()
    if len(rates) < 2:
        return None
    return Table(
        phrase(
            "deployments.title",
            low_rate=rates.min(),
            high_rate=rates.max(),
            deployments=rows.height,
        ),
        say("deployments.note"),
        of_workload(QUERIES["deployments"], rows["workload"][0]),
        rows.head(SHOWN_ROWS).select(
            *_bar("token_hit_rate", "read", 1), "token_hit_rate", "requests", name="deployment"
        ),
    )


def checks(model: Row) -> Table | None:
    answers = [model[name] or "unknown" for name in CHECKS]
    if set(answers) == {"unknown"}:
        return None
    failed = answers.count("no")
    key = "failed" if failed else "unknown" if "unknown" in answers else "passed"
    return Table(
        phrase(f"checks.{key}", count=failed),
        say("checks.note"),
        of_workload(QUERIES["checks"], model["workload"], model),
        pl.DataFrame({"name": [say(f"checks.{name}") for name in CHECKS], "answer": answers}),
    )


def policies(rows: pl.DataFrame, model: Row) -> Table | None:
    """Return what each setting costs once the plan's fixes are made, so none argues with it."""
    rows = rows.filter(pl.col(name).eq_missing(model[name]) for name in ("provider", "model"))
    if rows.height < 2:
        return None
    planned = rows.sort("is_planned").row(-1, named=True)
    is_fixed = (rows["planned_input_usd"] - rows["input_usd"]).abs().sum() > 1e-9
    key = "keep" if planned["policy"] == "current" else "switch"
    names = [words[0].upper() + words[1:] for words in rows["description"]]
    notes = [say("policies.planned") if chosen else "" for chosen in rows["is_planned"]]
    colour = pl.when("is_planned").then(pl.lit("possible")).otherwise(pl.lit("plain"))
    return Table(
        phrase(f"policies.{key}", planned),
        joined(
            phrase("policies.fixed" if is_fixed else "policies.note", model),
            planned["policy"] != rows["policy"][0] and say("policies.not_cheapest"),
            model["cost_error"] is not None
            and phrase("policies.error", error=max(abs(model["cost_error"]), 0.001)),
        ),
        of_workload(QUERIES["policies"], model["workload"], model),
        _named(rows, names, notes).select(
            "name", "note", _bar("planned_input_usd", "")[0], "planned_input_usd", colour=colour
        ),
    )
