"""Where a page goes in its folder: under its last day, and as index.html if that is its due."""

import datetime
import re
from enum import IntEnum

import msgspec
import xxhash

from ..config import Config
from ..errors import CachetallyError
from ..locations import absolute, list_names, open_source, write_bytes
from ..selection import Selection
from ..wording import say
from . import HISTORY, INDEX
from .markup import environment

# The figures that the index shows, so that no old report has to be opened again.
ENTRIES = "entries.json"
UNDATED = "undated"
DATED_PAGE = re.compile(rf"((?:\d{{4}}-\d\d-\d\d|{UNDATED})(-[0-9a-f]{{6}})?)\.html")
# A page that travels by e-mail keeps this comment, and so has no link to files that stay behind.
LINKS = b"<!--links-->"
OPENING_BYTES = 2000
CLAIM = re.compile(rb"<!--claim (\d)-->")


class Claim(IntEnum):
    """A page becomes index.html unless the folder holds one with a stronger claim."""

    ONE_OFF = 0  # `report` with a filter, window or zone of its own
    NARROW_RUN = 1  # `run` with a filter or window, which may well be the folder's nightly job
    NIGHTLY = 2


class Entry(msgspec.Struct):
    period: str
    filters: list[str]
    token_hit_rate: float | None
    saved_usd: float | None
    could_save_usd: float | None
    open_alerts: int
    claim: Claim = Claim.NIGHTLY


def claim_of(selection: Selection, config: Config, is_run: bool) -> Claim:
    is_narrow = selection.is_filtered or selection.since or selection.until or selection.month
    if is_run:
        return Claim.NARROW_RUN if is_narrow else Claim.NIGHTLY
    has_own_zone = selection.timezone not in (None, config.timezone)
    return Claim.ONE_OFF if is_narrow or has_own_zone else Claim.NIGHTLY


def keep(
    page: bytes, last_day: datetime.date | None, entry: Entry, out: str, config: Config
) -> str:
    """Save the page, write the list of reports again, and return where to open the page."""
    folder, name = f"{out}/{HISTORY}", str(last_day or UNDATED)
    if entry.claim != Claim.NIGHTLY:
        name += f"-{xxhash.xxh32_hexdigest(repr((entry.claim, entry.filters)).encode())[:6]}"
    files = list_names(folder, config)
    copies = {found[1]: bool(found[2]) for found in map(DATED_PAGE.fullmatch, files) if found}
    is_index = entry.claim >= _claim_of_index(out, copies, config)

    dated = _linked(page, latest=f"../{INDEX}", every=INDEX)
    write_bytes(f"{folder}/{name}.html", dated, config)
    copies[name] = entry.claim != Claim.NIGHTLY
    entries = _read_entries(f"{folder}/{ENTRIES}", config) if ENTRIES in files else {}
    entries = {key: known for key, known in (entries | {name: entry}).items() if key in copies}
    write_bytes(f"{folder}/{ENTRIES}", msgspec.json.encode(entries), config)
    listing = environment().get_template("history.html").render(copies=copies, entries=entries)
    write_bytes(f"{folder}/{INDEX}", listing.encode(), config)
    if not is_index:
        return f"{folder}/{name}.html"
    latest = _linked(page, every=f"{HISTORY}/{INDEX}")
    claimed = latest.replace(b"\n", b"\n<!--claim %d-->\n" % entry.claim, 1)
    write_bytes(f"{out}/{INDEX}", claimed, config)
    return f"{out}/{INDEX}"


def _claim_of_index(out: str, copies: dict[str, bool], config: Config) -> Claim:
    _opening(f"{out}/{HISTORY}/{INDEX}", config)  # the list is replaced too, so must be ours
    if not (opening := _opening(f"{out}/{INDEX}", config)):
        return Claim.ONE_OFF
    if stated := CLAIM.search(opening[:100]):
        return Claim(int(stated[1]))
    # A page of the first release states no claim. Only a narrow report's copies have a suffix.
    return Claim.ONE_OFF if copies and all(copies.values()) else Claim.NIGHTLY


def _opening(location: str, config: Config) -> bytes:
    """Return the start of a page that we wrote, or nothing. Refuse to replace anyone else's."""
    try:
        with open_source(absolute(location), config) as file:
            opening = file.read(OPENING_BYTES)
    except FileNotFoundError:
        return b""
    if opening and b"cachetally</title>" not in opening:
        raise CachetallyError(f"{location} is not a cachetally report. Give another --out.")
    return opening


def _linked(page: bytes, **addresses: str) -> bytes:
    links = (f'<a href="{href}">{say(f"history.{key}")}</a>' for key, href in addresses.items())
    return page.replace(LINKS, "\n".join(links).encode(), 1)


def _read_entries(location: str, config: Config) -> dict[str, Entry]:
    with open_source(absolute(location), config) as file:
        try:
            return msgspec.json.decode(file.read(), type=dict[str, Entry])
        except msgspec.DecodeError:
            return {}  # the index still links to every report, without its figures
