"""The Parquet store: immutable files, and a manifest that names those of the current state.

Readers take a snapshot and need no lock. Changes go through `writer.py`.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import xxhash

from ..config import Config
from ..errors import CachetallyError
from ..locations import absolute, is_remote, list_names, open_source, write_atomically
from .manifest import UNTIMED, Day, Snapshot, decode_manifest

__all__ = ["UNTIMED", "Day", "Snapshot", "Store", "new_name"]

MANIFEST = "manifest.json"
DERIVED = "derived"
# How long a file outlives its use, so that queries under way can finish.
GRACE_SECONDS = 3600
TRANSFER_THREADS = 8


def new_name(folder: str, extension: str) -> str:
    return f"{folder}/{os.urandom(12).hex()}.{extension}"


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
        missing = [name for name, path in paths.items() if not path.exists()]
        if missing and not self.is_remote:
            raise CachetallyError(
                f"{paths[missing[0]]} is missing from the store. If a run has just replaced it, "
                "try again; otherwise restore it, or ingest into a new --store."
            )
        if missing:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(TRANSFER_THREADS) as threads:
                list(threads.map(self._download, missing))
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
        (self.folder / name).unlink(missing_ok=True)

    def cached(self, name: str, shelf: str = DERIVED) -> Path | None:
        """Return a disposable file that `cache` made earlier, if it is still there."""
        path = self.folder / shelf / name
        if not path.exists():
            path = self._cache_folder / shelf / name
        if not path.exists() and self.is_remote:
            with suppress(FileNotFoundError):
                self._download(f"{shelf}/{name}")
        if not path.exists():
            return None
        with suppress(OSError):
            os.utime(path)  # the grace period runs from the last use
        return path

    def cache(self, name: str, write: Callable[[Path], object], shelf: str = DERIVED) -> Path:
        """Keep the disposable file that `write` fills. Its name must identify its inputs."""
        path = self._cache_folder / shelf / name
        write_atomically(path, write)
        if self.is_remote:
            from .. import s3

            with suppress(PermissionError):  # a reader keeps it to itself
                s3.write(self.address(f"{shelf}/{name}"), path, self.config.s3)
        return path

    def sweep_cache(
        self, keep: set[str], shelf: str = DERIVED, grace_seconds: float = GRACE_SECONDS
    ) -> None:
        """Remove the disposable files that are not in `keep` and were not used lately."""
        unused_since = time.time() - grace_seconds
        folder = self._cache_folder / shelf
        for name in set(list_names(str(folder), self.config)) - keep:
            with suppress(OSError):  # another sweep was quicker
                if (folder / name).stat().st_mtime <= unused_since:
                    (folder / name).unlink()
        if self.is_remote:
            from .. import s3

            prefix = self.address(f"{shelf}/")
            with suppress(PermissionError):
                for found in s3.list_objects(prefix, self.config.s3):
                    is_kept = found.address.removeprefix(prefix) in keep
                    if not is_kept and found.modified_at <= unused_since:
                        s3.delete(found.address, self.config.s3)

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

        write_atomically(self.folder / name, write)
