"""The dashboard's figures as PNGs, where the kaleido extra is installed."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple
from uuid import uuid4

import click

from ..report import charts
from ..report.figures import Report
from ..report.plotting import Figure

# The last is the first to go if the message grows too large.
FIGURES = {"trend": charts.trend, "waterfall": charts.waterfall}
# Narrow enough that a phone hardly shrinks the labels, and small enough that two fit.
WIDTH, HEIGHT = 440, 240
SCALE = 1.2
# Chrome would otherwise look for updates and for its maker's hosts.
OFFLINE_FLAGS = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND")


class Picture(NamedTuple):
    figure: Figure
    content_id: str
    png: bytes


def draw(report: Report) -> dict[str, Picture]:
    """Return the pictures that could be drawn, by the name of their figure."""
    if not find_spec("kaleido"):
        return {}
    import asyncio

    figures = {name: figure for name, chart in FIGURES.items() if (figure := chart(report))}
    try:
        images = asyncio.run(_images(list(figures.values()))) if figures else []
    except Exception as error:  # No failure of a browser is a reason to hold back an alert.
        reason = " ".join(str(error).split()) or type(error).__name__
        click.echo(f"Warning: the e-mail has no pictures, as kaleido failed: {reason}", err=True)
        return {}
    return {
        name: Picture(figure, f"{uuid4().hex}@cachetally", png)
        for (name, figure), png in zip(figures.items(), images, strict=True)
    }


async def _images(figures: Sequence[Figure]) -> list[bytes]:
    from choreographer.browsers import Chromium
    from kaleido import Kaleido

    class OfflineChromium(Chromium):
        def get_cli(self) -> Sequence[str]:
            return [*super().get_cli(), *OFFLINE_FLAGS]

    options = {"format": "png", "width": WIDTH, "height": HEIGHT, "scale": SCALE}
    # By default kaleido loads MathJax from the internet.
    async with Kaleido(mathjax=False, browser_cls=OfflineChromium) as browser:
        return [await browser.calc_fig(figure.standalone(), options) for figure in figures]
