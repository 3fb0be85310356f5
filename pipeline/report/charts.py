"""The page's charts. The e-mail can carry the first two as images."""

from collections import Counter
from itertools import groupby
from typing import Any

from ..parameters import value
from ..wording import duration_text, say
from . import palette
from .figures import Report, Row, total
from .phrasing import cell, continued, joined, phrase
from .plotting import DAY_MS, Figure, Spec, annotation, bars, daily_line, day_axis, hover, scatter
from .queries import BY_WORKLOAD, of_workload

CHARTED_DAYS = 90
CHARTED_CAUSES = 5
PARTS_OF_INPUT = {"read": palette.READ, "write": palette.WRITE, "uncached": palette.PLAIN}
PARTS_OF_REPEATS = {"read": palette.READ, "unread": palette.LOST, "unknown": palette.PLAIN}


def waterfall(report: Report) -> Figure | None:
    sums = report.waterfall
    if sums is None or not sums["no_cache_input_usd"]:
        return None
    no_cache, bill = sums["no_cache_input_usd"], sums["input_usd"]
    # Each step is where its bar starts, its signed length and its colour.
    steps = {
        "no_cache": (0.0, no_cache, palette.PLAIN),
        "reads": (no_cache, -sums["read_saving_usd"], palette.READ),
        "premium": (no_cache - sums["read_saving_usd"], sums["write_premium_usd"], palette.WRITE),
        "bill": (0.0, bill, palette.PLAIN),
    }
    if has_plan := sums["best_input_usd"] < bill:
        steps["plan"] = (bill, sums["best_input_usd"] - bill, palette.POSSIBLE)
        steps["after"] = (0.0, sums["best_input_usd"], palette.PLAIN)
    starts, lengths, colours = map(list, zip(*steps.values(), strict=True))
    amounts = [
        annotation(
            "+" * (name == "premium" and length > 0) + cell("usd", length),
            max(start, start + length),
            place,
            xanchor="left",
            xshift=4,
        )
        for place, (name, (start, length, _)) in enumerate(steps.items())
    ]
    names = [say(f"waterfall.{name}") for name in steps]
    return Figure(
        phrase("waterfall.with_plan" if has_plan else "waterfall.title", sums),
        say("waterfall.note"),
        "select sum(no_cache_input_usd) as no_cache_input_usd, "
        "sum(saved_usd) + sum(write_premium_usd) as read_saving_usd, "
        "sum(write_premium_usd) as write_premium_usd, sum(input_usd) as input_usd, "
        "any_value(plan_usd) as could_save_usd, sum(input_usd) - could_save_usd as best_input_usd "
        "from spend, (select sum(could_save_usd) as plan_usd from report_workloads)",
        40 * len(steps) + 30,
        [bars(lengths, names, colours, base=starts, orientation="h", hoverinfo="skip")],
        {
            "xaxis": {"visible": False, "range": [0, max(no_cache, bill) * 1.28]},
            "yaxis": {"autorange": "reversed", "showgrid": False},
            "annotations": amounts,
            "bargap": 0.35,
        },
    )


def trend(report: Report) -> Figure | None:
    return daily(report.days)


def daily(rows: list[Row], workload: str | None = None) -> Figure | None:
    """Draw the hit rate over the input bill, or over the tokens where most have no price."""
    source = "from hourly_usage"
    if workload is not None:
        rows, source = rows[-CHARTED_DAYS:], of_workload(source, workload)
    known = [row for row in rows if row["token_hit_rate"] is not None]
    if len(known) < 2:
        return None
    low, *_, high = sorted(known, key=lambda row: row["token_hit_rate"])
    is_flat = cell("rate", low["token_hit_rate"]) == cell("rate", high["token_hit_rate"])
    is_priced = 2 * total(rows, "unpriced_tokens") < total(rows, "prompt_tokens")
    size = "input_usd" if is_priced else "prompt_tokens"
    days = _column(rows, "day")
    tips = [phrase(f"daily.tip_{size}", row) for row in rows]
    return Figure(
        phrase("daily.flat" if is_flat else "daily.title", low, high_rate=high["token_hit_rate"]),
        say(f"daily.note_{size}"),
        "select day,"
        " sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,"
        f" sum({size}) as {size} {source}"
        " group by all having day is not null order by day",
        290,
        [
            daily_line({row["day"]: row["token_hit_rate"] for row in rows}),
            bars(days, _column(rows, size), palette.PLAIN, yaxis="y2", **hover(tips)),
        ],
        {
            "xaxis": day_axis(days[0], days[-1]) | {"anchor": "y2"},
            "yaxis": {"domain": [0.52, 1], "range": [0, 1.05], "tickformat": ".0%", "dtick": 0.5},
            "yaxis2": {
                "domain": [0, 0.42],
                "nticks": 4,
                "tickformat": "$,~r" if is_priced else "~s",
            },
        },
    )


def losses(report: Report) -> Figure | None:
    """Give each cause a strip of its own: ten colours could not be told apart."""
    causes = [row["cause"] for row in report.causes[:CHARTED_CAUSES] if (row["share"] or 0) >= 0.01]
    if not causes or len(report.days) < 2:
        return None
    days = _column(report.days, "day")
    top = max(row["lost_usd"] for row in report.daily_losses if row["cause"] in causes)
    data: list[Spec] = []
    layout: Spec = {"xaxis": day_axis(days[0], days[-1]) | {"anchor": _axis("y", len(causes))}}
    for place, cause in enumerate(causes, 1):
        rows = [row for row in report.daily_losses if row["cause"] == cause]
        tips = hover([phrase("daily.tip_lost", row) for row in rows])
        strip = bars(_column(rows, "day"), _column(rows, "lost_usd"), palette.LOST, **tips)
        data.append(strip | {"yaxis": _axis("y", place), "width": 0.75 * DAY_MS})
        layout[_axis("yaxis", place)] = {
            "domain": _strip(place, len(causes), 0.82),
            "range": [0, top],
            "tickvals": [0],
            "ticktext": [say(f"cause.{cause}")],
            "showgrid": False,
        }
    worst = max(report.days, key=lambda row: (row["lost_usd"] or 0, row["day"]))
    return Figure(
        phrase("daily.lost", worst),
        phrase("daily.lost_note", top_usd=top),
        "select day, cause, sum(lost_usd) as lost_usd from misses group by all order by all",
        max(56 * len(causes), 130) + 36,
        data,
        layout,
    )


def gaps(rows: list[Row], report: Report) -> Figure | None:
    if not rows:
        return None
    ticks = {end: _short(end) for end in _column(report.overall["gaps"], "to_seconds")}
    names = [ticks[row["to_seconds"]] for row in rows]
    tip = {"hovertemplate": "%{y:.1%}"}
    data = [
        bars(names, shares, colour, name=say(f"gaps.{part}"), **tip)
        for part, colour in PARTS_OF_REPEATS.items()
        if any(shares := [round(row[f"{part}_share"], 4) for row in rows])
    ]

    def within(seconds: int) -> float:
        near = [row for row in rows if row["to_seconds"] <= seconds]
        return float(sum(row[f"{part}_share"] for row in near for part in PARTS_OF_REPEATS))

    is_guessed = rows[0]["guessed_share"] > value("blind_share")
    return Figure(
        phrase("gaps.title", short_share=within(300), long_share=within(3600)),
        joined(say("gaps.note"), is_guessed and phrase("gaps.guessed", rows[0])),
        of_workload(BY_WORKLOAD["gaps"][0], rows[0]["workload"]),
        260,
        data,
        {
            "xaxis": {
                "type": "category",
                "categoryarray": list(ticks.values()),
                "range": [-0.5, len(ticks) - 0.5],
                "tickangle": 0,
                "title": {"text": say("gaps.axis")},
            },
            "yaxis": {"tickformat": ".0%", "nticks": 5},
            "barmode": "stack",
            "hovermode": "x",
            "showlegend": True,
        },
    )


def uses(rows: list[Row], has_misses: bool) -> Figure | None:
    """Draw the requests of a few conversations. What is marked as a miss is what `misses` lists."""
    if not rows or (has_misses and not total(rows, "misses")):
        return None
    data: list[Spec] = []
    layout: Spec = {"barmode": "stack", "bargap": 0.15, "showlegend": True}
    prefixes = [list(own) for _, own in groupby(rows, lambda row: row["place"])]
    captions = []
    corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    for place, prefix in enumerate(prefixes, 1):
        numbers = _column(prefix, "first_use")
        traces = [
            bars(numbers, tokens, colour, name=say(f"uses.{part}"), hoverinfo="y+name")
            for part, colour in PARTS_OF_INPUT.items()
            if any(tokens := _column(prefix, f"{part}_tokens"))
        ]
        if missed := [row for row in prefix if row["misses"]]:
            tips = [
                f"{cell('at', row['local_at'])}: {say('cause.' + row['cause'])}" for row in missed
            ]
            tops = [sum(row[f"{part}_tokens"] for part in PARTS_OF_INPUT) for row in missed]
            marks = scatter(_column(missed, "first_use"), tops, "markers", palette.LOST)
            traces.append(marks | hover(tips) | {"name": say("uses.miss"), "cliponaxis": False})
        for trace in traces:
            is_new = all(trace["name"] != other["name"] for other in data)
            axes = {"xaxis": _axis("x", place), "yaxis": _axis("y", place)}
            data.append(trace | axes | {"showlegend": is_new, "legendgroup": trace["name"]})
        layout[_axis("xaxis", place)] = {"anchor": _axis("y", place), "visible": False}
        domain = _strip(place, len(prefixes), 0.66)
        layout[_axis("yaxis", place)] = {"domain": domain, "nticks": 3, "tickformat": "~s"}
        first = prefix[0] | {"requests": total(prefix, "requests")}
        name = first["thread"] if len(first["thread"]) < 20 else f"…{first['thread'][-18:]}"
        caption = phrase(
            "uses.named" if name else "uses.caption", first, name=name, day=first["local_at"].date()
        )
        captions.append(annotation(caption, 0, domain[1], **corner))
    causes = Counter(sorted(filter(None, _column(rows, "cause"))))
    cause = continued(say(f"cause.{causes.most_common()[0][0]}")) if causes else ""
    key = "missed" if causes else "clean" if total(rows, "read_tokens") else "never_read"
    return Figure(
        phrase(
            f"uses.{key}",
            count=total(rows, "misses"),
            requests=total(rows, "requests"),
            cause=cause,
        ),
        say("uses.note"),
        of_workload(BY_WORKLOAD["uses"][0], rows[0]["workload"]),
        90 * len(captions) + 40,
        data,
        layout | {"annotations": captions},
        is_sampled=True,
    )


def _column(rows: list[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _short(seconds: int) -> str:
    number, unit = duration_text(seconds).split()
    return f"{number} {unit[:3] if unit.startswith('min') else unit[0]}"


def _axis(name: str, strip: int) -> str:
    return name if strip == 1 else f"{name}{strip}"


def _strip(place: int, strips: int, fill: float) -> list[float]:
    """Return the bottom and top of one of several charts that stand above one another."""
    floor = 1 - place / strips
    return [round(floor, 3), round(floor + fill / strips, 3)]
