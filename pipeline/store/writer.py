"""Changes to a store: one writer at a time, one atomic commit, and the tidying after it."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from ..errors import CachetallyError
from ..locations import STORE_LOCK, list_names, write_atomically
from . import DERIVED, GRACE_SECONDS, MANIFEST, Snapshot, Store
from .manifest import FORMAT_VERSION

STATE_FOLDERS = ("requests", "rejects", "ledger", "bills")
ID_INDEX = "ids"
STAGING = "staging"
SHELVES = (DERIVED, ID_INDEX, "tables")
OWN_FOLDERS = (*STATE_FOLDERS, *SHELVES, STAGING)
VIEWS_SCRIPT, VIEWS_DATABASE = "views.sql", "views.duckdb"
# On S3 a file that no manifest names may be another writer's, on its way to a commit.
ABANDONED_SECONDS = 24 * 3600


def own_locations(store: Store) -> list[str]:
    """Return what a search for logs must leave out, even if the logs share the store's folder."""
    names = (*OWN_FOLDERS, VIEWS_SCRIPT, VIEWS_DATABASE, MANIFEST, STORE_LOCK)
    return [store.location, *map(store.address, names)]


def needs_tidying(store: Store, snapshot: Snapshot) -> bool:
    """Say whether a run was killed, or a superseded file has outlived its grace period."""
    oldest = min(snapshot.superseded.values(), default=time.time())
    return oldest < time.time() - GRACE_SECONDS or (store.folder / STAGING).exists()


@contextmanager
def writing(store: Store) -> Iterator["Writer"]:
    """Wait for this machine's other writers, and create the store if there is none."""
    from filelock import FileLock, Timeout

    if store.read_manifest()[0] is None:
        _require_unused(store)
    store.folder.mkdir(parents=True, exist_ok=True)
    # The operating system holds the lock, so it ends with the process.
    lock = FileLock(store.folder / STORE_LOCK)
    has_waited = False
    try:
        lock.acquire(blocking=False)
    except Timeout:
        has_waited = True
        print(f"Waiting for another run to finish with {store.location}", file=sys.stderr)
        lock.acquire()
    try:
        writer = Writer(store, has_waited)
        try:
            yield writer
        except OSError as error:
            raise CachetallyError(
                f"Could not update the store at {store.location}, which is unharmed: {error}"
            ) from error
        finally:
            writer.tidy()
    finally:
        lock.release()


def _require_unused(store: Store) -> None:
    """Tidying removes what the manifest does not name, so never adopt someone else's files."""
    for folder in OWN_FOLDERS:
        # A first run that started just before this one writes its manifest before all else.
        if list_names(store.address(folder), store.config) and not store.read_manifest()[0]:
            raise CachetallyError(
                f"{store.address(folder)} holds files, but there is no {MANIFEST} beside it. "
                "Restore the manifest, or choose an empty folder with --store."
            )


class Writer:
    """The right to change a store, with a scratch folder."""

    def __init__(self, store: Store, has_waited: bool) -> None:
        self.store = store
        self.has_waited = has_waited
        self.staging = store.folder / STAGING
        self.expired: set[str] = set()
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        if store.read_manifest()[0] is None:
            self._swap(Snapshot(FORMAT_VERSION), None)

    def commit(
        self, change: Callable[[Snapshot], Snapshot], grace_seconds: float = GRACE_SECONDS
    ) -> Snapshot:
        """Make `change(current state)` the state, again if another machine committed meanwhile."""
        while True:
            before, etag = self.store.read_manifest()
            if before is None:
                raise CachetallyError(f"{self.store.address(MANIFEST)} was removed during the run")
            after = change(before)
            now = time.time()
            superseded = before.superseded | dict.fromkeys(before.names - after.names, now)
            waiting = {name: at for name, at in superseded.items() if at > now - grace_seconds}
            after = replace(after, superseded=waiting)
            if after == before or self._swap(after, etag):
                self.expired |= superseded.keys() - waiting.keys()
                return after

    def tidy(self) -> None:
        """Remove expired files and whatever a run that failed or was killed left behind."""
        store = self.store
        snapshot = store.snapshot()
        needed = snapshot.names | snapshot.superseded.keys()
        for name in self.expired | self._abandoned_uploads(needed):
            store.remove(name)
        for folder in STATE_FOLDERS:
            for parent, _, names in os.walk(store.folder / folder, topdown=False):
                prefix = os.path.relpath(parent, store.folder).replace(os.sep, "/")
                for name in names:
                    # In a mirror, a draft may be a reader's download.
                    is_download = store.is_remote and name.endswith(".draft")
                    if f"{prefix}/{name}" not in needed and not is_download:
                        os.unlink(os.path.join(parent, name))
                with suppress(OSError):
                    os.rmdir(parent)  # only if empty
        # Last, because its presence tells the next run to tidy.
        shutil.rmtree(self.staging, ignore_errors=True)

    def _abandoned_uploads(self, needed: set[str]) -> set[str]:
        if not self.store.is_remote:
            return set()
        from .. import s3

        return {
            found.address.removeprefix(self.store.address(""))
            for folder in STATE_FOLDERS
            for found in s3.list_objects(self.store.address(folder), self.store.config.s3)
            if found.modified_at < time.time() - ABANDONED_SECONDS
        } - needed

    def _swap(self, snapshot: Snapshot, etag: str | None) -> bool:
        content = msgspec.json.encode(snapshot)
        if self.store.is_remote:
            from .. import s3

            return s3.replace(self.store.address(MANIFEST), content, etag, self.store.config.s3)
        write_atomically(self.staging / MANIFEST, lambda draft: draft.write_bytes(content))
        (self.staging / MANIFEST).replace(self.store.folder / MANIFEST)
        return True
