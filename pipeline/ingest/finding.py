"""The log files that paths, folders, globs and S3 prefixes name."""

import errno
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch, fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ..config import DEFAULT_PATH, Config
from ..errors import CachetallyError
from ..locations import OWN_MARK, STDIN, STORE_LOCK, absolute, is_remote

NEVER_LOGS = frozenset(
    {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"}
    | {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", DEFAULT_PATH.name}
    | {name + extension for name in ("README", "LICENSE") for extension in ("", ".md", ".txt")}
)
UNDECODED = re.compile("[\\udc80-\\udcff]")
WILDCARD = re.compile(r"[*?[]")

Steps = tuple[str, ...]


class LogFile(NamedTuple):
    """A file to read. `version` changes whenever the content may have; a pipe has none."""

    source: str
    size: int
    version: str | None


def find_files(
    paths: Iterable[str], config: Config, exclude: Collection[str] = ()
) -> list[LogFile]:
    """Return the files that paths, folders, globs and prefixes name, once each and in order.

    What `exclude` names is left out wherever a search comes upon it.
    """
    excluded = {absolute(location) for location in exclude}
    found: dict[str, LogFile] = {}
    for path in paths:
        if path == STDIN:
            files: Iterable[LogFile] = [LogFile(STDIN, 0, None)]
        elif is_remote(path):
            files = _find_remote(absolute(path), config, excluded)
        else:
            files = _find_local(path, excluded)
        found.update((file.source, file) for file in files)
    return sorted(found.values())


def _find_local(path: str, excluded: set[str]) -> Iterator[LogFile]:
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        root = absolute(path)
        if _is_store(root) and root not in excluded:
            raise CachetallyError(f"{path} is a store, not a folder of logs. Name it with --store.")
        yield from _walk(root, excluded, set())
    elif os.path.isfile(path):
        yield _describe(absolute(path), os.stat(path))
    elif os.path.exists(path):
        yield LogFile(os.path.abspath(path), 0, None)
    else:
        yield from _find_matches(path, excluded)


def _find_matches(pattern: str, excluded: set[str]) -> Iterator[LogFile]:
    absolute(pattern)  # an address of another kind gets its own message
    # What the pattern spells out is taken as given; what its wildcards find is a search.
    given = os.path.dirname(WILDCARD.split(pattern)[0])
    steps = Path(pattern).parts[len(Path(given).parts) :]
    is_folder = os.path.isdir(given or ".")
    files = list(_walk(absolute(given), excluded, set(), steps)) if is_folder else []
    if not files:
        raise CachetallyError(f"{pattern}: no such file or folder")
    yield from files


def _walk(
    folder: str, excluded: set[str], seen: set[tuple[str, Steps]], steps: Steps = ()
) -> Iterator[LogFile]:
    """Yield the files below a folder that the steps of a pattern lead to, or with none, all."""
    if (folder, steps) in seen:  # links can form a loop
        return
    seen.add((folder, steps))
    if steps[:1] == ("**",):
        yield from _walk(folder, excluded, seen, steps[1:])
    try:
        with os.scandir(folder) as listing:
            entries = [each for each in listing if not steps or fnmatch(each.name, steps[0])]
    except PermissionError:
        yield LogFile(_source(folder), 0, None)  # so that it is reported like an unreadable file
        return
    rest = steps if steps[:1] == ("**",) else steps[1:]
    for entry in entries:
        path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
        if _is_never_a_log(entry.name) or path in excluded:
            continue
        try:
            status = entry.stat()
        except OSError as error:
            # A file that was rotated away just now, or a link that leads nowhere, is no loss.
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                yield LogFile(_source(path), 0, None)
            continue
        if stat.S_ISREG(status.st_mode) and not rest:
            yield _describe(path, status)
        elif stat.S_ISDIR(status.st_mode) and not _is_store(path):
            yield from _walk(path, excluded, seen, rest)


def _is_never_a_log(name: str) -> bool:
    is_ours = OWN_MARK in name or name.endswith((".html", ".eml"))
    return is_ours or name in NEVER_LOGS or name.startswith("._")


def _is_store(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, STORE_LOCK))


def _describe(path: str, status: os.stat_result) -> LogFile:
    # Copying tools can set the modification time, but not the change time.
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return LogFile(_source(path), status.st_size, version)


def _source(path: str) -> str:
    """Name a file in valid Unicode, which a name in a legacy encoding is not."""
    return path if path.isascii() or not UNDECODED.search(path) else Path(path).as_uri()


def _find_remote(address: str, config: Config, excluded: set[str]) -> Iterator[LogFile]:
    from .. import s3

    objects = list(s3.list_objects(address, config.s3))
    if not objects and (single := s3.find_object(address, config.s3)):
        objects = [single]
    if not objects and (wildcard := WILDCARD.search(address)):
        folder = address[: wildcard.start()].rpartition("/")[0]
        objects = [
            found
            for found in s3.list_objects(folder, config.s3)
            if fnmatchcase(found.address, address) or fnmatchcase(found.address, f"{address}/*")
        ]
    below_excluded = tuple(
        f"{location}/" for location in excluded if not f"{address}/".startswith(f"{location}/")
    )
    for found in objects:
        is_left_out = f"{found.address}/".startswith(below_excluded) or (
            found.address != address and _is_never_a_log(found.address.rpartition("/")[2])
        )
        # Consoles mark a folder with an empty object.
        if found.size and not is_left_out:
            yield LogFile(found.address, found.size, f"{found.size} {found.etag}")
