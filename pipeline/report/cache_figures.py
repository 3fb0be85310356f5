"""Charts of gaps and TTLs: when prompts come back, and what each TTL would make of that."""

import math
from itertools import pairwise

from . import palette
from .data import Row
from .formatting import duration, percent
from .plotting import (
    SHARE_AXIS,
    Figure,
    Spec,
    annotation,
    bars,
    hover,
    rounded,
    rule,
    scatter,
    text,
)

# The upper ends of the bins in report_gaps, after a start for the first.
GAP_EDGES = (0.5, 1, 2, 5, 12, 30, 60, 120, 300, 720, 1800, 3600, 7200, 18000, 43200, 86400)
GAP_STARTS = {end: start for start, end in pairwise((*GAP_EDGES, 216000, 604800))}
TTLS = (300, 1800, 3600, 43200, 86400)
TTL_DASHES = {300: "solid", 1800: "solid", 3600: "dash", 43200: "dashdot"}


def gaps(rows: list[Row]) -> Figure | None:
    if not rows:
        return None
    spans = [(GAP_STARTS[row["to_seconds"]], row["to_seconds"]) for row in rows]
    # Bars keep their width only on a linear axis, so it holds the logarithms.
    middles = [round(math.log10(start * end) / 2, 3) for start, end in spans]
    widths = [round(math.log10(end / start) - 0.03, 3) for start, end in spans]
    names = [
        f"{duration(start)} to {duration(end)}" if end > 1 else "Up to 1 s" for start, end in spans
    ]
    data = [
        bars(
            middles,
            [rounded(row[column]) for row in rows],
            colour,
            width=widths,
            name=name,
            hovertext=names,
            hovertemplate="%{hovertext}: %{y:.1%}<extra></extra>",
        )
        for name, column, colour in (
            ("Read", "read_share", palette.READ),
            ("Not read", "unread_share", palette.LOST),
            ("Not logged", "unknown_share", palette.PLAIN),
        )
        if any(row[column] for row in rows)
    ]
    in_time = [row["covered_share"] for row in rows if row["to_seconds"] <= TTLS[0]]
    share, bias = percent(max(in_time, default=0)), gap_bias(rows[0])
    ticks = (1, 10, 60, 600, 3600, 86400, 604800)
    return Figure(
        f"{'At most ' if bias else ''}{share} of repeated tokens come back within 5 minutes",
        f"Share of repeated tokens by the time since their last use, on a log scale. {bias}",
        "report_gaps",
        260,
        data,
        {
            "xaxis": {
                "range": [math.log10(0.45), math.log10(700_000)],
                "tickvals": [round(math.log10(tick), 3) for tick in ticks],
                "ticktext": [duration(tick) for tick in ticks],
                "tickangle": 0,
                "tickfont": {"size": 11},
                "zeroline": False,
            },
            "yaxis": {"tickformat": ".0%", "nticks": 5, "domain": [0, 0.88]},
            "shapes": [rule("x", round(math.log10(ttl), 3)) for ttl in TTLS],
            "annotations": [_ttl_label(ttl) for ttl in TTLS],
            "barmode": "stack",
            "showlegend": True,
        },
    )


def gap_bias(row: Row) -> str:
    """Say how far gaps are inferred rather than measured, or nothing if that is negligible."""
    parts = [
        f"{percent(row[column])} {basis}"
        for column, basis in (
            ("assumed_share", "is assumed to repeat"),
            ("counted_share", "is inferred from token counts, which overlook some long gaps"),
        )
        if row[column] >= 0.01
    ]
    return f"Not all measured: {'; '.join(parts)}." if parts else ""


def _ttl_label(ttl: int) -> Spec:
    # Neighbouring TTLs are close on a log scale, so their labels face away from each other.
    side = "left" if ttl in (3600, 86400) else "right"
    words = f"{ttl // 3600}h" if ttl >= 3600 else f"{'TTL ' * (ttl == 300)}{ttl // 60}m"
    place = {"yref": "paper", "yanchor": "top", "xanchor": side, "font": {"size": 11}}
    return annotation(words, round(math.log10(ttl), 3), 1, **place)


def coverage(ttls: list[Row]) -> Figure | None:
    if not any(row["token_share"] is not None for row in ttls):
        return None
    names = [duration(row["ttl_seconds"]) for row in ttls]
    shown = {"hovertemplate": "%{y:.1%}"}

    def curve(name: str, column: str, mode: str, colour: str, **more: Spec) -> Spec:
        shares = [rounded(row[column]) for row in ttls]
        return scatter(names, shares, mode, colour, name=name, **shown, **more)

    dash = {"symbol": "line-ew", "size": 18, "line": {"color": palette.WRITE, "width": 3}}
    band = {"color": palette.PLAIN, "width": 6}  # wide enough to show behind the other line
    by_ttl = {row["ttl_seconds"]: percent(row["token_share"]) for row in ttls}
    bound = ttls[0]["bound"]
    return Figure(
        f"Coverage is {'at most ' if bound else ''}{by_ttl[300]} at 5 minutes "
        f"and {by_ttl[3600]} at an hour",
        "Share of repeated tokens within each TTL: a ceiling. The expected hit rate also counts "
        f"first sights, and must beat break-even. "
        f"{percent(ttls[0]['unlinked_share'])} of requests link to no earlier one."
        + (f" This is {bound}." if bound else ""),
        "report_ttls",
        270,
        [
            curve("Coverage", "token_share", "lines", palette.PLAIN, line=band),
            curve("Expected hit rate", "expected_hit_rate", "lines+markers", palette.READ),
            curve("Break-even", "break_even_hit_rate", "markers", palette.WRITE, marker=dash),
        ],
        {
            "xaxis": {"type": "category", "title": {"text": "TTL"}},
            "yaxis": SHARE_AXIS,
            "hovermode": "x",
            "showlegend": True,
        },
    )


def cost_against_hit_rate(model: Row, ttls: list[Row]) -> Figure | None:
    offered = [row for row in ttls if row["write_multiple"] is not None]
    if not offered:
        return None
    data = [
        scatter(
            [0, row["break_even_hit_rate"], 1],
            [row["write_multiple"], 1, row["read_multiple"]],
            "lines+markers",
            palette.GUIDE,
            line={"color": palette.GUIDE, "width": 1.5, "dash": TTL_DASHES[row["ttl_seconds"]]},
            marker={"color": palette.WRITE, "size": [0, 8, 0], "opacity": 1, "line": {"width": 0}},
            name=f"{duration(row['ttl_seconds'])}: even at {percent(row['break_even_hit_rate'])}"
            if row["break_even_hit_rate"]
            else "No write premium",
            hoverinfo="skip",
        )
        for row in offered
    ]
    multiple, hit_rate = model["cost_multiple"], model["token_hit_rate"]
    title = "Without cache counts, this workload has no place on the chart"
    if multiple is not None and hit_rate is not None:
        rate = percent(hit_rate)
        title = f"At a hit rate of {rate}, input costs {percent(multiple)} of its no-cache price"
        dot = {"color": palette.READ if multiple <= 1 else palette.LOST, "size": 13}
        tip = hover([f"Hit rate {text(rate)}, cost {text(percent(multiple))}"])
        more = {"name": "This workload", "marker": dot, "cliponaxis": False, **tip}
        data.append(scatter([hit_rate], [multiple], "markers", palette.READ, **more))
    return Figure(
        title,
        "Each line is one TTL, with every miss written again. Above 100%, caching loses money.",
        "report_models",
        270,
        data,
        {
            "xaxis": SHARE_AXIS | {"range": [0, 1.02], "title": {"text": "Hit rate"}},
            "yaxis": {
                "rangemode": "tozero",
                "tickformat": ".0%",
                "dtick": 0.5,
                "title": {"text": "Cost against no cache"},
            },
            "shapes": [rule("y", 1)],
            "showlegend": True,
        },
    )
