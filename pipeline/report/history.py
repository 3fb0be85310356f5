"""Dated copies of the dashboard, and the index that lists them."""

import re

import msgspec
import xxhash

from ..analysis import Warehouse
from ..config import Config
from ..locations import list_names, open_source, write_bytes
from . import HISTORY, INDEX, wording
from .data import Report
from .markup import environment
from .page import filter_options

# The figures that the index shows, so that no old report has to be opened again.
ENTRIES = "entries.json"
DATED_PAGE = re.compile(r"(\d{4}-\d\d-\d\d(?:-[0-9a-f]{6})?)\.html")


class Entry(msgspec.Struct):
    period: str
    filters: list[str]
    token_hit_rate: float | None
    saved_usd: float | None
    could_save_usd: float | None
    open_alerts: int


def with_history_link(page: str) -> str:
    """Return the page as it stands beside the index. A copy that travels has no such link."""
    return page.replace("<!--history-->", f'<a href="{HISTORY}/{INDEX}">Earlier reports</a>', 1)


def keep(page: str, report: Report, warehouse: Warehouse, out: str) -> None:
    """Save the page under the last day that it covers, and write the index again."""
    folder, config, totals = f"{out}/{HISTORY}", warehouse.config, report.totals
    name = str(totals.last_day)
    filters = [f"{option}: {value}" for option, value in filter_options(warehouse)]
    # A narrower report must not replace that day's full one.
    if narrowing := [*filters, *filter(None, [warehouse.selection.since])]:
        name += f"-{xxhash.xxh32_hexdigest(repr(narrowing).encode())[:6]}"
    write_bytes(f"{folder}/{name}.html", page.encode(), config)

    files = list_names(folder, config)
    entries = _read_entries(f"{folder}/{ENTRIES}", config) if ENTRIES in files else {}
    entries[name] = Entry(
        wording.period(totals),
        filters,
        totals.token_hit_rate,
        totals.saved_usd,
        totals.could_save_usd,
        sum(alert.is_open for alert in report.alerts),
    )
    names = sorted((found[1] for found in map(DATED_PAGE.fullmatch, files) if found), reverse=True)
    kept = {name: entries[name] for name in names if name in entries}
    write_bytes(f"{folder}/{ENTRIES}", msgspec.json.encode(kept), config)
    index = environment().get_template("history.html").render(names=names, entries=kept)
    write_bytes(f"{folder}/{INDEX}", index.encode(), config)


def _read_entries(location: str, config: Config) -> dict[str, Entry]:
    with open_source(location, config) as file:
        try:
            return msgspec.json.decode(file.read(), type=dict[str, Entry])
        except msgspec.DecodeError:
            return {}  # the index still links to every report, without its figures
