"""The templates' environment, and the few places where markup is made outside a template."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup, escape

from ..wording import count_text, percent_text, say, usd_text
from . import palette
from .phrasing import cell, phrase

FOLDER = Path(__file__).parent
PLOTLY = "plotly.min.js"


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"usd": usd_text, "percent": percent_text, "count": count_text}
    templates.filters |= {"label": partial(cell, "label"), "with_code": with_code}
    templates.filters["script_json"] = script_json
    templates.globals["static"] = lambda name: Markup(static(name).decode())
    helpers = (say, phrase, cell, script_hash, card_labels)
    templates.globals |= {helper.__name__: helper for helper in helpers} | {"palette": palette}
    return templates


def prepare() -> None:
    """Do ahead of time what the first rendering would."""
    script_hash(PLOTLY)
    for name in environment().list_templates():
        environment().get_template(name)


def with_code(text: str) -> Markup:
    """Return text in which what stands between backticks is set as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if index % 2 else escape(piece)
        for index, piece in enumerate(text.split("`"))
    )


def script_json(value: object) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def card_labels(columns: Iterable[str]) -> str:
    """Return a table's headings as CSS, which labels each figure where a row becomes a card."""
    return "".join(
        f"--c{place}:'{say(f'column.{name}')}';" for place, name in enumerate(columns, 2)
    )


@cache
def static(name: str) -> bytes:
    """Return a script or style. plotly.js comes from its package, which is slow to import."""
    folder = FOLDER / "static"
    if name == PLOTLY and (package := find_spec("plotly")):
        folder = Path(str(package.origin)).with_name("package_data")
    return (folder / name).read_bytes()


@cache
def script_hash(name: str) -> Markup:
    """Return the source by which a Content-Security-Policy allows this script and no other."""
    digest = hashlib.sha256(static(name)).digest()
    return Markup(f"'sha256-{base64.b64encode(digest).decode()}'")
