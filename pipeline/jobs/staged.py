"""One worker's task: pieces of logs read into staged chunks, with an account of their records."""

import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..config import Config
from ..ingest.read import Outcome, Piece, read_pieces
from ..store.staging import Chunk, stage, stage_requests


@dataclass
class Staged:
    """What was read. The counts are summed in the worker, as there may be a million files."""

    requests: list[Chunk] = field(default_factory=list)
    rejects: list[Chunk] = field(default_factory=list)
    lines: int = 0
    records: int = 0
    # Rows, and the copies that the reader has merged into them already.
    calls: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    flagged: Counter[str] = field(default_factory=Counter)
    rejects_by_source: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(default_factory=dict)
    recognised: list[str] = field(default_factory=list)
    with_requests: list[str] = field(default_factory=list)

    def count(self, outcome: Outcome) -> None:
        source = outcome.piece.source
        self.lines += outcome.lines
        self.records += outcome.records
        self.calls += outcome.rows + outcome.merged
        if outcome.skipped:
            self.skipped.update(outcome.skipped)
        if outcome.flagged:
            self.flagged.update(outcome.flagged)
        if outcome.rejected:
            self.rejects_by_source[source] += outcome.rejected
        if outcome.error:
            self.errors[source] = outcome.error
        if outcome.is_recognised or outcome.error:
            self.recognised.append(source)
        if outcome.rows:
            self.with_requests.append(source)

    def absorb(self, other: "Staged") -> None:
        self.requests += other.requests
        self.rejects += other.rejects
        self.records += other.records
        self.calls += other.calls
        self.skipped.update(other.skipped)
        self.flagged.update(other.flagged)
        self.rejects_by_source.update(other.rejects_by_source)
        self.errors |= other.errors
        self.recognised += other.recognised
        self.with_requests += other.with_requests


def stage_pieces(pieces: list[Piece], config: Config, staging: Path) -> Staged:
    staged = Staged()
    outcomes = read_pieces(
        pieces,
        config,
        lambda table: staged.requests.append(stage_requests(table, staging)),
        lambda table: staged.rejects.append(stage(table, staging)),
    )
    for outcome in outcomes:
        staged.count(outcome)
    return staged


def stage_on_cluster(pieces: list[Piece], config: Config) -> tuple[Staged, dict[str, bytes]]:
    """Return the chunks' bytes too, by file name, since a cluster shares no scratch folder."""
    with tempfile.TemporaryDirectory(prefix="cachetally-") as folder:
        staged = stage_pieces(pieces, config, Path(folder))
        return staged, {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def receive(staging: Path, staged: Staged, contents: dict[str, bytes]) -> Staged:
    """Put what `stage_on_cluster` returned into this machine's staging folder."""
    for chunk in staged.requests + staged.rejects:
        chunk.path = staging / chunk.path.name
        chunk.path.write_bytes(contents[chunk.path.name])
    return staged
