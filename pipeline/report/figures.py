"""The charts about the whole window, which the e-mail can also carry as images."""

from typing import Any

from . import palette
from .data import Report
from .formatting import day, percent, plural, usd
from .plotting import (
    DAY_MS,
    Figure,
    Spec,
    annotation,
    bars,
    day_axis,
    hover,
    scatter,
    strip_caption,
    text,
)
from .wording import cause_name

CHARTED_CAUSES = 5
CHARTED_WORKLOADS = 15


def overview(report: Report) -> dict[str, Figure]:
    """Return the charts that have something to show, by name."""
    charts = (waterfall, trend, losses, break_even)
    return {chart.__name__: figure for chart in charts if (figure := chart(report))}


def waterfall(report: Report) -> Figure | None:
    sums = report.waterfall
    if sums is None:
        return None
    no_cache, bill, best = sums.no_cache_input_usd, sums.input_usd, sums.best_input_usd
    after_reads = no_cache - sums.read_saving_usd
    # Each step is its name, where its bar starts, its signed length and its colour.
    steps = [
        ("With no cache", 0.0, no_cache, palette.PLAIN),
        ("Cache reads", no_cache, -sums.read_saving_usd, palette.READ),
        ("Write premium", after_reads, sums.write_premium_usd, palette.WRITE),
        ("<b>Input bill</b>", 0.0, bill, palette.PLAIN),
    ]
    title = f"Input cost {usd(bill)}, against {usd(no_cache)} with no cache"
    if report.totals.firm_findings:
        title += f", and could have been {usd(best)}"
        steps += [
            ("Prompt, routing fixes", bill, -sums.fix_saving_usd, palette.POSSIBLE),
            ("Best policy", bill - sums.fix_saving_usd, -sums.policy_saving_usd, palette.POSSIBLE),
            ("<b>After changes</b>", 0.0, best, palette.PLAIN),
        ]
    names, starts, lengths, colours = (list(column) for column in zip(*steps, strict=True))
    amounts = [
        annotation(
            f"{'+' if colour == palette.WRITE else ''}{text(usd(length))}",
            max(start, start + length),
            row,
            xanchor="left",
            xshift=4,
        )
        for row, (_, start, length, colour) in enumerate(steps)
    ]
    return Figure(
        title,
        "Dollars of input. Weak findings are left out.",
        "report_waterfall",
        40 * len(steps) + 30,
        [bars(lengths, names, colours, base=starts, orientation="h", hoverinfo="skip")],
        {
            "xaxis": {"visible": False, "range": [0, max(no_cache, bill) * 1.22]},
            "yaxis": {"autorange": "reversed", "showgrid": False},
            "annotations": amounts,
            "bargap": 0.35,
        },
    )


def trend(report: Report) -> Figure | None:
    known = [row for row in report.days if row.token_hit_rate is not None]
    if len(known) < 2:
        return None
    lowest = min(known, key=lambda row: row.token_hit_rate or 0)
    highest = max(known, key=lambda row: row.token_hit_rate or 0)
    low, high = percent(lowest.token_hit_rate), percent(highest.token_hit_rate)
    days = [row.day for row in report.days]
    tips = hover(
        [
            f"<b>{day(row.day)}</b>, {plural(row.requests, 'request')}"
            f"<br>Hit rate {text(percent(row.token_hit_rate))}"
            f"<br>Input bill {text(usd(row.input_usd))}, saved {text(usd(row.saved_usd))}"
            for row in report.days
        ]
    )
    rates = [row.token_hit_rate for row in report.days]
    bills = [row.input_usd for row in report.days]
    savings = [row.saved_usd for row in report.days]
    return Figure(
        f"The daily hit rate held at {low}"
        if low == high
        else f"The daily hit rate ranged from {low}, on {day(lowest.day)}, to {high}",
        "Above: share of input tokens read from the cache. Below: dollars a day.",
        "report_days",
        320,
        [
            scatter(days, rates, "lines+markers", palette.READ, showlegend=False, **tips),
            bars(days, bills, palette.PLAIN, name="Input bill", yaxis="y2", **tips),
            bars(days, savings, palette.READ, name="Saved", yaxis="y2", **tips),
        ],
        {
            "xaxis": day_axis(days[0], days[-1]) | {"anchor": "y2"},
            "yaxis": {"domain": [0.6, 1], "range": [0, 1.05], "tickformat": ".0%", "dtick": 0.5},
            "yaxis2": {"domain": [0, 0.46], "tickprefix": "$", "nticks": 4},
            "barmode": "relative",
            "showlegend": True,
            "legend": {"y": 0.47},
        },
    )


def losses(report: Report) -> Figure | None:
    """Give each cause a strip of its own: ten colours could not be told apart."""
    causes = [cause.cause for cause in report.causes if cause.lost_usd][:CHARTED_CAUSES]
    if not causes or len(report.days) < 2:
        return None
    worst = max(report.days, key=lambda row: row.lost_usd or 0)
    top = max(loss.lost_usd for loss in report.daily_losses)
    data: list[Spec] = []
    layout: dict[str, Any] = {
        "xaxis": day_axis(report.days[0].day, report.days[-1].day) | {"anchor": f"y{len(causes)}"},
        "annotations": [],
    }
    for place, cause in enumerate(causes, 1):
        rows = [loss for loss in report.daily_losses if loss.cause == cause]
        tips = hover([f"<b>{day(row.day)}</b>: {text(usd(row.lost_usd))}" for row in rows])
        days, dollars = [row.day for row in rows], [row.lost_usd for row in rows]
        data.append(
            bars(days, dollars, palette.LOST, yaxis=f"y{place}", width=0.75 * DAY_MS, **tips)
        )
        floor = 1 - place / len(causes)
        ceiling = floor + 0.66 / len(causes)
        layout[f"yaxis{place if place > 1 else ''}"] = {
            "domain": [floor, ceiling],
            "range": [0, top],
            "tickvals": [top],
            "ticktext": [text(usd(top))],
            "showticklabels": place == 1,
            "side": "right",
        }
        layout["annotations"].append(strip_caption(cause_name(cause), ceiling))
    shown = f" The {len(causes)} costliest causes." if len(report.causes) > len(causes) else ""
    return Figure(
        f"Misses cost most on {day(worst.day)}: {usd(worst.lost_usd)}",
        f"Dollars lost a day, all on one scale.{shown}",
        "report_daily_losses",
        max(60 * len(causes), 130) + 30,
        data,
        layout,
    )


def break_even(report: Report) -> Figure | None:
    known = [row for row in report.workloads if row.token_hit_rate is not None]
    if not known:
        return None
    priced = [row for row in known if row.saved_usd is not None]
    losing = sum((row.saved_usd or 0) < 0 for row in priced)
    paying = sum((row.saved_usd or 0) > 0 for row in priced)
    rows = sorted(known[:CHARTED_WORKLOADS], key=lambda row: -(row.token_hit_rate or 0))
    places = list(range(len(rows)))
    tips = [
        f"<b>{text(row.workload, 60)}</b><br>Hit rate {text(percent(row.token_hit_rate))}"
        f"<br>Saved {text(usd(row.saved_usd))}"
        for row in rows
    ]
    marks = scatter(
        [row.break_even_hit_rate or None for row in rows],
        places,
        "markers",
        palette.WRITE,
        marker={"symbol": "line-ns", "size": 15, "line": {"color": palette.WRITE, "width": 3}},
        name="Break-even",
        hovertemplate="Break-even %{x:.0%}<extra></extra>",
    )
    rates = [row.token_hit_rate for row in rows]
    title = f"Caching pays in {paying:,} of {plural(len(priced), 'workload')} that can be judged"
    shown = f" The {len(rows)} costliest." if len(known) > len(rows) else ""
    return Figure(
        title + (f", and loses money in {losing:,}" if losing else "")
        if priced
        else "Hit rates are known, but break-even needs prices",
        "Share of input tokens read from the cache. At break-even the reads just repay the write "
        f"premium; where there is no mark, none was paid.{shown}",
        "report_workloads",
        22 * len(rows) + 70,
        [
            bars(rates, places, palette.READ, orientation="h", name="Hit rate", **hover(tips)),
            marks,
        ],
        {
            "xaxis": {"range": [0, 1.02], "tickformat": ".0%", "showgrid": True},
            "yaxis": {
                "tickvals": places,
                "ticktext": [text(row.workload) for row in rows],
                "range": [len(rows) - 0.5, -0.5],
                "showgrid": False,
                "zeroline": False,
            },
            "bargap": 0.5,
            "showlegend": True,
        },
    )
