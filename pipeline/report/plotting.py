"""Plotly figures as plain JSON. Plotly's Python classes would cost more than the whole report."""

import datetime
import html
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from . import palette

Spec = dict[str, Any]

AXIS: Spec = {
    "automargin": True,
    "fixedrange": True,
    "gridcolor": palette.RULE,
    "linecolor": palette.PLAIN,
    "zerolinecolor": palette.PLAIN,
    "ticklabelstandoff": 4,
    "title": {"font": {"size": 12}, "standoff": 8},
}
BASE_LAYOUT: Spec = {
    "font": {
        "family": "Inter, system-ui, 'Segoe UI', Roboto, sans-serif",
        "size": 12,
        "color": palette.MUTED,
    },
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "margin": {"l": 4, "r": 20, "t": 8, "b": 4},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    "hoverlabel": {"bgcolor": palette.INK, "bordercolor": palette.INK, "font": {"color": "white"}},
    "bargap": 0.25,
    "xaxis": AXIS | {"showgrid": False},
    "yaxis": AXIS,
}
DAY_MS = 86_400_000


class Figure(msgspec.Struct, frozen=True):
    """A chart, with the finding that it shows, its units and the SQL that gives its figures."""

    title: str
    note: str
    sql: str
    height: int
    data: list[Spec]
    layout: Spec
    is_sampled: bool = False

    def spec(self) -> Spec:
        """Return the chart for the page, which adds the base layout in its own theme."""
        layout = {"height": self.height, "showlegend": False} | self.layout
        plain: Spec = msgspec.to_builtins({"data": self.data, "layout": layout})
        return plain

    def standalone(self) -> Spec:
        """Return the chart complete, to be drawn as an image."""
        spec = self.spec()
        spec["layout"] |= {"template": {"layout": BASE_LAYOUT}, "paper_bgcolor": "white"}
        return spec


def hover(texts: Sequence[str]) -> Spec:
    return {"hovertext": [html.escape(words, quote=False) for words in texts], "hoverinfo": "text"}


def bars(x: Sequence[Any], y: Sequence[Any], colour: str | list[str], **more: Any) -> Spec:
    return {"type": "bar", "x": x, "y": y, "marker": {"color": colour}, **more}


def scatter(x: Sequence[Any], y: Sequence[Any], mode: str, colour: str, **more: Any) -> Spec:
    style = {"line": {"color": colour, "width": 2}, "marker": {"color": colour, "size": 5}}
    return {"type": "scatter", "x": x, "y": y, "mode": mode, **style, **more}


def daily_line(rates: Mapping[datetime.date, float | None], **more: Any) -> Spec:
    """Return a line of hit rates that breaks wherever a day has no requests."""
    days = sorted({*rates, *(day + datetime.timedelta(days=1) for day in rates)})[:-1]
    shares = [rounded(rates.get(day)) for day in days]
    tip = "%{x|%-d %b}: %{y:.1%}<extra></extra>"
    return scatter(
        days, shares, "lines+markers", palette.READ, hovertemplate=tip, cliponaxis=False, **more
    )


def rounded(share: float | None) -> float | None:
    """Drop the digits that no chart shows, which would be most of the page's data."""
    return None if share is None else round(share, 4)


def day_axis(first: datetime.date, last: datetime.date) -> Spec:
    """Return an axis with room for the first and last day's bars, and ticks on whole days."""
    return {
        "type": "date",
        "range": [f"{first - datetime.timedelta(days=1)} 12:00", f"{last} 12:00"],
        "tick0": last,
        "tickangle": 0,
        "dtick": ((last - first).days // 4 + 1) * DAY_MS,
        "tickformat": "%-d %b" if (last - first).days < 180 else "%b %Y",
    }


def annotation(words: str, x: float, y: float, **more: Any) -> Spec:
    return {"text": html.escape(words, quote=False), "x": x, "y": y, "showarrow": False, **more}
