"""Changes to a store: one writer at a time, one atomic commit, and the tidying after it."""

import errno
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from ..errors import CachetallyError
from ..locations import OWN_MARK, STORE_LOCK, list_names, write_atomically
from . import GRACE_SECONDS, MANIFEST, STATE_FOLDERS, Snapshot, Store
from .manifest import FORMAT_VERSION

STAGING = f"staging{OWN_MARK}tmp"
VIEWS_SCRIPT, VIEWS_DATABASE = "views.sql", "views.duckdb"
# On S3 a file that no manifest names may be another writer's, on its way to a commit.
ABANDONED_SECONDS = 24 * 3600
REQUEST_FILE = re.compile(r"day=[\w-]+/[0-9a-f]{24}\.(?:cachetally\.)?parquet")


class ReadOnlyError(CachetallyError):
    """This user may not change the store."""


def own_locations(store: Store) -> list[str]:
    """Return what a search for logs must leave out, besides the files that bear our mark."""
    names = (VIEWS_SCRIPT, VIEWS_DATABASE, MANIFEST, STORE_LOCK)
    return [store.location, *map(store.address, names)]


@contextmanager
def writing(store: Store) -> Iterator["Writer"]:
    """Wait for this machine's other writers, and create or upgrade the store if need be."""
    if store.read_manifest()[0] is None:
        _require_unused(store)
    try:
        with _locked(store) as has_waited:
            writer = Writer(store, has_waited)
            try:
                writer.prepare()
                yield writer
            finally:
                writer.tidy()
    except OSError as error:
        is_refused = isinstance(error, PermissionError) or error.errno == errno.EROFS
        raise (ReadOnlyError if is_refused else CachetallyError)(
            f"Could not update the store at {store.location}, which is unharmed: {error}"
        ) from error


@contextmanager
def _locked(store: Store) -> Iterator[bool]:
    """Yield whether there was a wait. The operating system ends the lock with the process."""
    from filelock import FileLock, Timeout

    store.folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.folder / STORE_LOCK)
    has_waited = False
    try:
        lock.acquire(blocking=False)
    except Timeout:
        has_waited = True
        print(f"Waiting for another run to finish with {store.location}", file=sys.stderr)
        lock.acquire()
    try:
        yield has_waited
    finally:
        lock.release()


def _require_unused(store: Store) -> None:
    """A new store would sweep away the requests of one that has lost its manifest."""
    names = list_names(store.address("requests"), store.config)
    # A first run that started just before this one writes its manifest before any request.
    if any(map(REQUEST_FILE.fullmatch, names)) and not store.read_manifest()[0]:
        raise CachetallyError(
            f"{store.address('requests')} holds requests, but there is no {MANIFEST} beside it. "
            "Restore the manifest, or choose an empty folder with --store."
        )


class Writer:
    """The right to change a store, with a scratch folder."""

    def __init__(self, store: Store, has_waited: bool) -> None:
        self.store = store
        self.has_waited = has_waited
        self.has_migrated = False
        self.staging = store.folder / STAGING

    def prepare(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        if self.store.read_manifest()[0] is None:
            self._swap(Snapshot(FORMAT_VERSION), None)
        if self.store.snapshot().format_version < FORMAT_VERSION:
            from .migration import migrated

            # The old files go at once, since they hold the text that was cleaned.
            self.commit(lambda snapshot: migrated(self.store, snapshot), at_once=True)
            self.has_migrated = True

    def commit(self, change: Callable[[Snapshot], Snapshot], at_once: bool = False) -> Snapshot:
        """Make `change(current state)` the state, again if another machine committed meanwhile.

        The files that leave it are deleted by a commit after the grace period, or `at_once`.
        """
        while True:
            before, etag = self.store.read_manifest()
            if before is None:
                raise CachetallyError(f"{self.store.address(MANIFEST)} was removed during the run")
            # Deleted before the manifest forgets them, so that a kill leaves none for good.
            expired = {
                n for n, at in before.superseded.items() if at <= time.time() - GRACE_SECONDS
            }
            for name in expired:
                self.store.remove(name)
            after = change(before)
            waiting = {name: at for name, at in after.superseded.items() if name not in expired}
            waiting |= dict.fromkeys(before.names - after.names, time.time())
            after = replace(after, superseded=dict.fromkeys(waiting, 0.0) if at_once else waiting)
            if after == before or self._swap(after, etag):
                return self.commit(lambda unchanged: unchanged) if at_once else after

    def tidy(self) -> None:
        """Remove whatever a run that failed or was killed left behind."""
        if snapshot := self.store.read_manifest()[0]:
            needed = snapshot.names | snapshot.superseded.keys()
            for folder in STATE_FOLDERS:
                self.store.sweep(folder, needed, ABANDONED_SECONDS if self.store.is_remote else 0)
            self.store.follow(snapshot)
        shutil.rmtree(self.staging, ignore_errors=True)

    def _swap(self, snapshot: Snapshot, etag: str | None) -> bool:
        content = msgspec.json.encode(snapshot)
        if self.store.is_remote:
            from .. import s3

            return s3.replace(self.store.address(MANIFEST), content, etag, self.store.config.s3)
        write_atomically(self.staging / MANIFEST, lambda draft: draft.write_bytes(content))
        (self.staging / MANIFEST).replace(self.store.folder / MANIFEST)
        return True
