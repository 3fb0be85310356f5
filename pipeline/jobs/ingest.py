"""Logs into the store: find what changed, read it, merge it and commit."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from contextlib import suppress

from ..config import Config
from ..ingest.finding import find_files
from ..store import Store
from ..store.writer import VIEWS_SCRIPT, needs_tidying, own_locations, writing
from .ingest_summary import IngestSummary
from .survey import survey_logs


def ingest(
    paths: Sequence[str],
    store: Store,
    config: Config,
    cluster: Executor | None = None,
    exclude: Collection[str] = (),
    reread: bool = False,
) -> IngestSummary:
    """Add the logs at `paths` to the store. A search of folders leaves out `exclude`."""
    snapshot, _ = store.read_manifest()
    exclude = [*exclude, *own_locations(store)]
    files = find_files(paths, config, exclude)
    if snapshot is not None and not needs_tidying(store, snapshot):
        survey = survey_logs(files, store, snapshot, config, reread)
        if not survey.changed:
            return survey.summary(snapshot)

    with writing(store) as writer:
        if writer.has_waited:
            files = find_files(paths, config, exclude)
        snapshot = store.snapshot()
        survey = survey_logs(files, store, snapshot, config, reread)
        if not survey.changed:
            return survey.summary(writer.commit(lambda unchanged: unchanged))

        # Imported only now: with nothing to read, a run loads no heavy library.
        from .reading import read_files

        staged = read_files(survey.changed, writer.staging, config, cluster)
        from .delivery import Delivery

        delivery = Delivery(paths, survey, staged, writer, config)
        writer.commit(delivery.apply)
        refresh_views(store, cluster)
        return delivery.summary


def refresh_views(store: Store, cluster: Executor | None = None) -> None:
    """Point the files that `cachetally views` wrote, if it did, at the store's new state."""
    if (store.folder / VIEWS_SCRIPT).exists():
        from ..analysis.views_files import write_views_files

        with suppress(PermissionError):  # Windows cannot replace a database that is open
            write_views_files(store, cluster)
