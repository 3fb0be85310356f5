"""The Parquet store: immutable files, and a manifest that names those of the current state.

Readers take a snapshot and need no lock. Changes go through `writer.py`.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import xxhash

from ..config import Config
from ..errors import CachetallyError
from ..locations import OWN_MARK, absolute, is_remote, list_names, open_source, write_atomically
from .manifest import UNTIMED, Day, Snapshot, decode_manifest

__all__ = ["UNTIMED", "DamagedFileError", "Day", "Snapshot", "Store", "new_name"]

MANIFEST = "manifest.json"
STATE_FOLDERS = ("requests", "rejects", "ledger", "bills", "spans", "pruned")
# The folders of disposable files.
DERIVED, ID_INDEX, TABLES = SHELVES = ("derived", "ids", "tables")
# How long a file outlives its use, so that queries under way can finish.
GRACE_SECONDS = 3600
TRANSFER_THREADS = 8


class DamagedFileError(CachetallyError):
    """A file of the current state is missing or cut short."""


def new_name(folder: str, extension: str) -> str:
    return f"{folder}/{os.urandom(12).hex()}{OWN_MARK}{extension}"


def is_whole(path: Path) -> bool:
    """Say whether a file is there and, where its kind can tell, was written to its end."""
    try:
        with path.open("rb") as file:
            if path.suffix == ".json":
                msgspec.json.decode(file.read(), type=msgspec.Raw)
            elif path.suffix == ".parquet":
                return file.seek(-4, os.SEEK_END) > 0 and file.read() == b"PAR1"
    except PermissionError:
        raise
    except (OSError, msgspec.DecodeError):
        return False
    return True


class Store:
    """A store in a folder or under an s3:// prefix.

    An S3 store is mirrored, file by file and on demand, in the user's cache folder.
    """

    def __init__(self, location: str | os.PathLike[str], config: Config) -> None:
        self.location = absolute(os.fspath(location))
        self.config = config
        self.is_remote = is_remote(self.location)

    @property
    def folder(self) -> Path:
        """Where this machine keeps the store's files."""
        return self._user_cache if self.is_remote else Path(self.location)

    def snapshot(self) -> Snapshot:
        """Return the current state, whose files stay readable for at least the grace period."""
        snapshot, _ = self.read_manifest()
        if snapshot is None:
            raise CachetallyError(
                f"There is no store at {self.location}. "
                "Run `cachetally ingest LOGS` first, or name the store with --store."
            )
        self.follow(snapshot)
        return snapshot

    def read_manifest(self) -> tuple[Snapshot | None, str | None]:
        """Return the current state, if there is one, and on S3 its ETag."""
        try:
            if self.is_remote:
                from .. import s3

                content, etag = s3.read(self.address(MANIFEST), self.config.s3)
            else:
                content, etag = (self.folder / MANIFEST).read_bytes(), None
        except FileNotFoundError:
            return None, None
        return decode_manifest(content, self.location), etag

    def address(self, name: str) -> str:
        return f"{self.location}/{name}"

    def fetch(self, names: Iterable[str]) -> list[Path]:
        """Return the local paths of a snapshot's files, downloading those that are not here."""
        paths = {name: self.folder / name for name in names}
        missing = [name for name, path in paths.items() if not is_whole(path)]
        if missing and self.is_remote:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(TRANSFER_THREADS) as threads:
                list(threads.map(self._download, missing))
        if lost := next((name for name in missing if not is_whole(paths[name])), None):
            raise DamagedFileError(
                f"{self.address(lost)} is missing from the store, or cut short. If a run has just "
                "replaced it, try again; otherwise restore it, or ingest into a new --store."
            )
        return list(paths.values())

    def put(self, name: str, write: Callable[[Path], object]) -> Path:
        """Add the file that `write` fills. It is no part of the state until a commit names it."""
        path = self.folder / name
        write_atomically(path, write)
        if self.is_remote:
            from .. import s3

            s3.write(self.address(name), path, self.config.s3)
        return path

    def remove(self, name: str) -> None:
        if self.is_remote:
            from .. import s3

            s3.delete(self.address(name), self.config.s3)
        _unlink(self.folder / name)

    def cached(self, name: str, shelf: str = DERIVED) -> Path | None:
        """Return a disposable file that `cache` made earlier, if it is still there and whole."""
        name = _shelved(name, shelf)
        if self.is_remote and not is_whole(self.folder / name):
            self._download(name)
        path = self.folder / name
        if not is_whole(path) and not is_whole(path := self._cache_folder / name):
            return None
        with suppress(OSError):
            os.utime(path)  # the grace period runs from the last use
        return path

    def cache(self, name: str, write: Callable[[Path], object], shelf: str = DERIVED) -> Path:
        """Keep the disposable file that `write` fills. Its name must identify its inputs."""
        name = _shelved(name, shelf)
        path = self._cache_folder / name
        write_atomically(path, write)
        if self.is_remote:
            from .. import s3

            with suppress(PermissionError):  # a reader keeps it to itself
                s3.write(self.address(name), path, self.config.s3)
        return path

    def sweep_cache(
        self, keep: set[str], shelf: str = DERIVED, grace_seconds: float = GRACE_SECONDS
    ) -> None:
        """Remove the disposable files that are not in `keep` and were not used lately."""
        with suppress(PermissionError):
            self.sweep(shelf, {_shelved(name, shelf) for name in keep}, grace_seconds)

    def sweep(self, folder: str, keep: Collection[str], grace_seconds: float) -> None:
        """Remove the files in a folder that bear our mark, are not in `keep` and are not recent."""
        unused_since = time.time() - grace_seconds
        for name in self._local_names(folder):
            if OWN_MARK in Path(name).name and name not in keep:
                _unlink(self._cache_folder / name, unused_since)
        if self.is_remote:
            from .. import s3

            for found in s3.list_objects(self.address(folder), self.config.s3):
                name = found.address.removeprefix(self.address(""))
                is_ours = OWN_MARK in name.rpartition("/")[2]
                if is_ours and name not in keep and found.modified_at <= unused_since:
                    s3.delete(found.address, self.config.s3)

    def follow(self, snapshot: Snapshot) -> None:
        """Make the user's private copies lose what the store has lost."""
        folder = self._cache_folder
        if folder == Path(self.location):
            return
        # Pruning and upgrading remove data for good, so nothing made before them may stay.
        era = folder / f"version-{snapshot.format_version}-from-{snapshot.pruned_before}"
        is_new_era = not era.exists()
        unused_since = time.time() - (0 if is_new_era else GRACE_SECONDS)
        needed = snapshot.names.union(() if is_new_era else snapshot.superseded)
        for part in STATE_FOLDERS + (SHELVES if is_new_era else ()):
            for name in set(self._local_names(part)) - needed:
                _unlink(folder / name, unused_since)
        if is_new_era:
            with suppress(OSError):  # with no cache folder there is nothing to lose
                write_atomically(era, Path.touch)

    def _local_names(self, folder: str) -> list[str]:
        names = list_names(str(self._cache_folder / folder), self.config)
        return [f"{folder}/{name}" for name in names]

    @property
    def _cache_folder(self) -> Path:
        return self.folder if os.access(self.folder, os.W_OK) else self._user_cache

    @property
    def _user_cache(self) -> Path:
        from platformdirs import user_cache_path

        identity = f"{self.config.s3.endpoint} {self.location}"
        return user_cache_path("cachetally") / xxhash.xxh3_64_hexdigest(identity.encode())

    def _download(self, name: str) -> None:
        def write(draft: Path) -> None:
            with open_source(self.address(name), self.config) as source, draft.open("wb") as target:
                shutil.copyfileobj(source, target)

        with suppress(FileNotFoundError):
            write_atomically(self.folder / name, write)


def _shelved(name: str, shelf: str) -> str:
    stem, extension = os.path.splitext(name)
    return f"{shelf}/{stem.removesuffix(OWN_MARK[:-1])}{OWN_MARK}{extension.lstrip('.') or 'bin'}"


def _unlink(path: Path, unused_since: float = float("inf")) -> None:
    with suppress(OSError):  # another sweep was quicker, or the day has other files
        if path.stat().st_mtime <= unused_since:
            path.unlink()
            if path.parent.name.startswith("day="):
                path.parent.rmdir()
