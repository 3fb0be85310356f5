"""The charts about the whole window, which the e-mail can also carry as images."""

from . import palette
from .data import Report
from .formatting import count, day, percent, plural, usd
from .plotting import (
    DAY_MS,
    Figure,
    Spec,
    annotation,
    bars,
    daily_line,
    day_axis,
    hover,
    scatter,
    text,
)
from .wording import cause_name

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
    title = f"The input bill was {usd(bill)}, against {usd(no_cache)} with no cache"
    note = "Dollars of input. No firm finding would lower the bill."
    if report.totals.firm_findings:
        note = "Dollars of input. Fixes are to prompts and routing. Weak findings are left out."
        title += f", and could have been {usd(best)}"
        steps += [
            ("Fixes", bill, -sums.fix_saving_usd, palette.POSSIBLE),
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
        note,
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
            f"<br>Input bill {text(usd(row.input_usd))}, saved {text(usd(row.saved_usd))}"
            for row in report.days
        ]
    )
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
            daily_line({row.day: row.token_hit_rate for row in report.days}, showlegend=False),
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
    causes = [cause.cause for cause in report.causes if (cause.share or 0) >= 0.01]
    if not causes or len(report.days) < 2:
        return None
    worst = max(report.days, key=lambda row: row.lost_usd or 0)
    top = max(loss.lost_usd for loss in report.daily_losses if loss.cause in causes)
    data: list[Spec] = []
    layout: Spec = {
        "xaxis": day_axis(report.days[0].day, report.days[-1].day) | {"anchor": f"y{len(causes)}"},
    }
    for place, cause in enumerate(causes, 1):
        rows = [loss for loss in report.daily_losses if loss.cause == cause]
        tips = hover([f"<b>{day(row.day)}</b>: {text(usd(row.lost_usd))}" for row in rows])
        strip = bars([row.day for row in rows], [row.lost_usd for row in rows], palette.LOST)
        data.append(strip | tips | {"yaxis": f"y{place}", "width": 0.75 * DAY_MS})
        floor = 1 - place / len(causes)
        layout[f"yaxis{place if place > 1 else ''}"] = {
            "domain": [floor, floor + 0.82 / len(causes)],
            "range": [0, top],
            "tickvals": [top * 0.15],
            "ticktext": [cause_name(cause)],
            "showgrid": False,
        }
    shown = " Minor causes omitted." if len(report.causes) > len(causes) else ""
    return Figure(
        f"Misses cost most on {day(worst.day)}: {usd(worst.lost_usd)}",
        f"Dollars lost a day, on one scale up to {usd(top)}.{shown}",
        "report_daily_losses",
        max(56 * len(causes), 130) + 36,
        data,
        layout,
    )


def break_even(report: Report) -> Figure | None:
    known = [row for row in report.workloads if None not in (row.token_hit_rate, row.saved_usd)]
    if not known:
        return None
    losing = sum((row.saved_usd or 0) < 0 for row in known)
    paying = sum((row.saved_usd or 0) > 0 for row in known)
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
    shown = f" The {len(rows)} costliest." if len(known) > len(rows) else ""
    return Figure(
        f"Caching pays in {plural(paying, 'workload') if paying else 'no workload'} "
        f"and loses money in {count(losing) if losing else 'none'}",
        "Share of input tokens read from the cache. At break-even the reads just repay the write "
        f"premium; where there is no mark, none was paid.{shown}",
        "report_workloads",
        26 * len(rows) + 84,
        [
            bars(rates, places, palette.READ, orientation="h", name="Hit rate", **hover(tips)),
            marks,
        ],
        {
            "xaxis": {"range": [0, 1.02], "tickformat": ".0%", "showgrid": True},
            "yaxis": {
                "tickvals": places,
                "ticktext": [
                    f"{text(row.workload, 20)}  <b>{text(percent(row.token_hit_rate))}</b>"
                    for row in rows
                ],
                "range": [len(rows) - 0.5, -0.5],
                "showgrid": False,
                "zeroline": False,
            },
            "bargap": 0.5,
            "showlegend": True,
        },
    )
