"""Which logs have changed since they were read."""

from dataclasses import dataclass

import msgspec
from xxhash import xxh3_64_hexdigest

from ..config import Config
from ..errors import CachetallyError
from ..ingest.finding import LogFile
from ..store import Snapshot, Store, ledger
from ..store.manifest import Tally
from .ingest_summary import IngestSummary


@dataclass
class Survey:
    """The logs as found, against the record of what was read."""

    changed: list[LogFile]
    unchanged: dict[str, ledger.Entry]
    # Read before, but with other settings or by request again: what was stored gives way.
    misread: set[str]

    def summary(self, snapshot: Snapshot) -> IngestSummary:
        """Return the summary as it stands before anything is read."""
        return IngestSummary(
            Tally(files=len(self.changed), unchanged_files=len(self.unchanged)),
            snapshot.rows,
            [source for source, entry in self.unchanged.items() if not entry.is_recognised],
        )


def mapping_hash(config: Config) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(config.mapping, order="sorted"))


def survey_logs(
    files: list[LogFile], store: Store, snapshot: Snapshot, config: Config, reread: bool
) -> Survey:
    entries = ledger.look_up(store, snapshot, (file.source for file in files))
    mapping, id_path = mapping_hash(config), config.mapping.fields.get("request_id")
    survey = Survey([], {}, set())
    for file in files:
        entry = entries.get(file.source)
        if entry is None or file.version is None:
            survey.changed.append(file)
        elif reread or entry.mapping_hash != mapping:
            if entry.has_requests and entry.id_path != id_path:
                raise CachetallyError(
                    f"{file.source} was stored with request_id taken from "
                    f"{entry.id_path or 'its usual place'}. Reading it again with other ids would "
                    "count its calls twice: keep that mapping, or ingest into a new --store."
                )
            survey.changed.append(file)
            survey.misread.add(file.source)
        elif entry.version != file.version:
            survey.changed.append(file)
        else:
            survey.unchanged[file.source] = entry
    return survey
