"""The templates' environment, and the few places where markup is made outside a template."""

import base64
import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import jinja2
import msgspec
import xxhash
from markupsafe import Markup, escape

from . import formatting, palette, wording

FOLDER = Path(__file__).parent
FORMATS = ("usd", "percent", "count", "compact", "plural", "duration", "day", "label", "error")


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {name: getattr(formatting, name) for name in FORMATS}
    templates.filters |= {"anchor": anchor, "with_code": with_code, "script_json": script_json}
    templates.globals |= {"wording": wording, "palette": palette, "static": static}
    return templates


def compile_templates() -> None:
    """Do ahead of time what the first rendering would."""
    for name in environment().list_templates():
        environment().get_template(name)


def anchor(workload: str) -> str:
    """Return the id of a workload's view, which is the same in every night's report."""
    return f"w-{xxhash.xxh3_64_hexdigest(workload.encode())[:12]}"


def with_code(text: str) -> Markup:
    """Return text in which what stands between backticks is set as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if index % 2 else escape(piece)
        for index, piece in enumerate(text.split("`"))
    )


def script_json(value: object) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def static(name: str) -> Markup:
    return Markup((FOLDER / "static" / name).read_text(encoding="utf-8"))


def plotly_script() -> Markup:
    """Return plotly.js from the Python package, without the cost of importing that."""
    path = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return Markup(path.read_text(encoding="utf-8"))


def script_hash(script: str) -> str:
    """Return the source by which a Content-Security-Policy allows this script and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
