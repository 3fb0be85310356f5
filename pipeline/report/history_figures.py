"""Charts of one workload over time: its days, its top prefixes and its costliest conversations."""

from itertools import groupby
from operator import itemgetter

from . import palette
from .data import Row
from .formatting import compact, count, day, percent, plural, usd
from .plotting import (
    DAY_MS,
    SHARE_AXIS,
    Figure,
    Spec,
    annotation,
    bars,
    daily_line,
    day_axis,
    scatter,
    text,
)

# Shape and height tell the outcomes apart as well as colour does.
OUTCOMES = {
    "hit": ("Hit", palette.READ, "circle", 2),
    "write": ("Write", palette.WRITE, "triangle-up", 1),
    "unread": ("Not read", palette.PLAIN, "square", 1),
    "expired": ("Expired", palette.LOST, "x", 0),
}
TOKEN_CLASSES = (
    ("Read", "read_tokens", palette.READ),
    ("Written", "write_tokens", palette.WRITE),
    ("Uncached", "uncached_tokens", palette.PLAIN),
)


def daily_hit_rate(rows: list[Row]) -> Figure | None:
    known = [row for row in rows if row["token_hit_rate"] is not None]
    if len(known) < 2:
        return None
    first, last = known[0], known[-1]
    return Figure(
        f"The hit rate was {percent(first['token_hit_rate'])} on {day(first['day'])} "
        f"and {percent(last['token_hit_rate'])} on {day(last['day'])}",
        "Share of each day's input tokens read from the cache.",
        "report_workload_days",
        260,
        [daily_line({row["day"]: row["token_hit_rate"] for row in known})],
        {
            "xaxis": day_axis(first["day"], last["day"]),
            "yaxis": SHARE_AXIS,
        },
    )


def timeline(rows: list[Row]) -> Figure | None:
    if not rows:
        return None
    prefixes = _by_place(rows)
    data: list[Spec] = []
    for strip, spans in enumerate(prefixes, 1):
        for outcome, (name, colour, symbol, height) in OUTCOMES.items():
            if found := [span for span in spans if span["outcome"] == outcome]:
                trace = scatter(
                    [span["local_at"] for span in found],
                    [height] * len(found),
                    "markers",
                    colour,
                    marker={"color": colour, "symbol": symbol, "size": 7},
                    customdata=[span["requests"] for span in found],
                    hovertemplate=f"{name}: %{{customdata:,}} from %{{x|%-d %b %X}}<extra></extra>",
                )
                data.append(trace | _on_strip(strip, name, data))
    captions = [
        f"{text(spans[0]['prefix_id'], 26)} · {plural(spans[0]['prefix_requests'], 'use')}"
        f" from {day(spans[0]['local_at'])}"
        for spans in prefixes
    ]
    formats = [
        {"dtickrange": [None, 59_999], "value": "%H:%M:%S"},
        {"dtickrange": [60_000, 3 * 3_600_000], "value": "%H:%M"},
        {"dtickrange": [3 * 3_600_000, DAY_MS - 1], "value": "%-d %b %Hh"},
        {"dtickrange": [DAY_MS, None], "value": "%-d %b"},
    ]
    time_axis = {"type": "date", "nticks": 6, "showline": True, "tickformatstops": formats}
    expired = next((row["outcome_requests"] for row in rows if row["outcome"] == "expired"), 0)
    return Figure(
        f"{count(expired) if expired else 'None'} of {count(rows[0]['all_requests'])} uses of "
        f"its top {'prefixes' if len(prefixes) > 1 else 'prefix'} found the cache expired",
        "Each prefix from its first use to its last. A mark is one or more requests; a hit read "
        f"most of what had been sent before.{_cut(rows)}",
        "report_timelines",
        100 * len(prefixes) + 30,
        data,
        _strips(captions, time_axis, {"range": [-0.7, 2.7], "visible": False}, 0.5),
    )


def conversations(rows: list[Row]) -> Figure | None:
    if not rows:
        return None
    sessions = _by_place(rows)
    data: list[Spec] = []
    for strip, turns in enumerate(sessions, 1):
        numbers = [turn["first_turn"] for turn in turns]
        for name, column, colour in TOKEN_CLASSES:
            if any(tokens := [turn[column] for turn in turns]):
                tip = f"Turn %{{x}}: %{{y:,}} {name.lower()}<extra></extra>"
                trace = bars(numbers, tokens, colour, hovertemplate=tip)
                data.append(trace | _on_strip(strip, name, data))
    captions = [
        f"{text(first['session_id'], 20)} · {plural(first['turns'], 'turn')}"
        + (f" · {text(usd(first['input_usd']))}" if first["input_usd"] is not None else "")
        for first, *_ in sessions
    ]
    costliest = rows[0]
    layout = _strips(captions, {"tickformat": ",d"}, {"nticks": 3, "tickformat": "~s"}, 0.55)
    for strip, turns in enumerate(sessions, 1):
        # More ticks than turns would fall between them.
        layout[_axis("xaxis", strip)]["nticks"] = min(turns[0]["turns"], 8)
    return Figure(
        f"Its costliest conversation reached {compact(costliest['peak_tokens'])} tokens "
        f"in {plural(costliest['turns'], 'turn')}",
        "Input tokens per turn. Past 100 turns, a bar is the mean of several. Subagents count in "
        f"the dollars only.{_cut(rows)}",
        "report_turns",
        110 * len(sessions) + 30,
        data,
        layout | {"barmode": "stack", "bargap": 0.15},
    )


def _cut(rows: list[Row]) -> str:
    cut_at = rows[0]["cut_at"]
    return f" Only requests since {day(cut_at)}, {cut_at:%H:%M}, are covered." if cut_at else ""


def _by_place(rows: list[Row]) -> list[list[Row]]:
    return [list(group) for _, group in groupby(rows, itemgetter("place"))]


def _axis(name: str, strip: int) -> str:
    return name if strip == 1 else f"{name}{strip}"


def _on_strip(strip: int, name: str, earlier: list[Spec]) -> Spec:
    """Return what puts a trace on a strip, and in the legend if it is the first of its name."""
    return {
        "xaxis": _axis("x", strip),
        "yaxis": _axis("y", strip),
        "name": name,
        "legendgroup": name,
        "showlegend": all(trace["name"] != name for trace in earlier),
    }


def _strips(captions: list[str], xaxis: Spec, yaxis: Spec, fill: float) -> Spec:
    """Return a layout of charts above one another, each under a caption and with its own axes."""
    layout: Spec = {"annotations": [], "showlegend": True}
    height = 1 / (len(captions) - 0.75 + fill)  # a quarter of a strip holds the first caption
    for strip, caption in enumerate(captions, 1):
        floor = (len(captions) - strip) * height
        ceiling = floor + fill * height
        layout[_axis("xaxis", strip)] = xaxis | {"anchor": _axis("y", strip), "tickangle": 0}
        layout[_axis("yaxis", strip)] = yaxis | {
            "anchor": _axis("x", strip),
            "domain": [round(floor, 3), round(ceiling, 3)],
        }
        corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append(annotation(caption, 0, round(ceiling, 3), **corner))
    return layout
