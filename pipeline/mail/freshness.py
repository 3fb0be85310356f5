"""Whether a digest has anything new for its readers, going by the last one that they got."""

import datetime
from collections.abc import Sequence

import msgspec
import xxhash

from ..analysis import Warehouse
from ..analysis.scope import SHELF
from ..parameters import value
from ..wording import say

SEEN = """
    select
        max(last_at) as newest_at,
        coalesce(sum(requests), 0)::bigint as requests,
        moment_text(newest_at) as newest
    from watched_hours
"""


class Mark(msgspec.Struct):
    """What a digest covered, when it was made and after which ingest."""

    newest_at: datetime.datetime | None
    requests: int
    made_at: datetime.datetime
    ingested_at: datetime.datetime | None
    is_stale: bool = False


class Freshness:
    """`notice` leads a digest that has no new requests. `remember` is for one that went out."""

    def __init__(self, warehouse: Warehouse, readers: Sequence[str], found_nothing: bool) -> None:
        self._store = warehouse.store
        audience = msgspec.json.encode((sorted(readers), warehouse.selection))
        self._name = f"digest-{xxhash.xxh3_128_hexdigest(audience)}.json"
        (seen,) = warehouse.rows(SEEN)
        now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
        runs, until = warehouse.snapshot.runs, warehouse.window.until
        mark = Mark(
            seen["newest_at"], seen["requests"], now, runs[-1].finished_at if runs else None
        )
        night = datetime.timedelta(hours=value("least_silence_hours"))

        if not mark.newest_at or (until and until < now):
            mark.is_stale = False  # a period that has closed expects no more
        elif path := self._store.cached(self._name, SHELF):
            last = msgspec.json.decode(path.read_bytes(), type=Mark)
            # To make the same night's digest again is no news.
            is_later = mark.ingested_at != last.ingested_at or now - last.made_at > night
            is_same = mark.newest_at == last.newest_at and mark.requests <= last.requests
            mark.is_stale = is_same and (found_nothing or is_later or last.is_stale)
            mark.made_at = now if is_later or not is_same else last.made_at
        elif runs:
            mark.is_stale = (
                found_nothing or not runs[-1].added or now - runs[-1].finished_at > night
            )
        self._mark = mark
        self.notice = say("digest.stale", newest=seen["newest"]) if mark.is_stale else None

    def remember(self) -> None:
        content = msgspec.json.encode(self._mark)
        self._store.cache(self._name, lambda draft: draft.write_bytes(content), SHELF)
