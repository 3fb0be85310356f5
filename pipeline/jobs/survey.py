"""Which logs there are, and which of them have changed since they were read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import msgspec
from xxhash import xxh3_64_hexdigest

from ..config import Config, Mapping
from ..errors import CachetallyError
from ..feeds import Feed, feed_at, is_feed
from ..ingest.finding import LogFile, find_files
from ..ingest.labels import safe_source
from ..store import Snapshot, Store, ledger
from ..store.manifest import Tally
from .ingest_summary import IngestSummary

# Ends the hash of a mapping that says where the ids are.
MAPS_IDS = "+id"


@dataclass
class Found:
    """What a run's arguments name. Logs are keyed by the name under which they are stored."""

    files: dict[str, LogFile] = field(default_factory=dict)
    feeds: dict[str, Feed] = field(default_factory=dict)
    empty_paths: list[str] = field(default_factory=list)


def find_logs(paths: Sequence[str], config: Config, exclude: Collection[str]) -> Found:
    found = Found()
    for path in paths:
        if is_feed(path):
            feed = feed_at(path, config)
            found.feeds[safe_source(feed.source)] = feed
            files = [LogFile(feed.source, 0, None)]
        elif not (files := find_files([path], config, exclude)):
            found.empty_paths.append(path)
        found.files |= {safe_source(file.source): file for file in files}
    return found


def mapping_hash(config: Config) -> str | None:
    if config.mapping == Mapping():
        return None
    digest = xxh3_64_hexdigest(msgspec.json.encode(config.mapping, order="sorted"))
    return digest + MAPS_IDS * ("request_id" in config.mapping.fields)


class Survey:
    """The logs as found, against the record of what was read."""

    def __init__(self, found: Found, store: Store, config: Config, reread: bool) -> None:
        self.found = found
        self.reread = reread
        self.mapping = mapping_hash(config)
        self.id_path = config.mapping.fields.get("request_id")
        self.snapshot = store.snapshot()
        self.entries = ledger.look_up(store, self.snapshot, found.files)
        self.changed = {name: file for name, file in found.files.items() if self._is_due(name)}

    def summary(self, snapshot: Snapshot) -> IngestSummary:
        """Return the summary as it stands before anything is read."""
        unchanged = [name for name in self.found.files if name not in self.changed]
        unrecognised = [name for name in unchanged if not self.entries[name].is_recognised]
        tally = Tally(len(self.changed), len(unchanged), len(unrecognised))
        is_empty = not snapshot.rows and not snapshot.bills and not snapshot.pruned_before
        layers = {layer for file in snapshot.request_files for layer in file.layers}
        return IngestSummary(
            tally, snapshot.rows, len(layers) > 1, is_empty, self.found.empty_paths, unrecognised
        )

    def _is_due(self, name: str) -> bool:
        entry, version = self.entries.get(name), self.found.files[name].version
        if entry is None or version is None:
            return True
        if entry.has_requests and entry.id_path != self.id_path:
            raise CachetallyError(
                f"{name} was stored with request_id taken from "
                f"{entry.id_path or 'its usual place'}. Reading it again with other ids would "
                "count its calls twice: keep that mapping, or ingest into a new --store."
            )
        return self.reread or (entry.version, entry.mapping_hash) != (version, self.mapping)
