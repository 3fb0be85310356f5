"""Opens, writes and lists files, whether local or on S3."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote_to_bytes

from .config import Config
from .errors import CachetallyError

STDIN = "-"
# Every store has this file, which keeps a search for logs out of it.
STORE_LOCK = "cachetally.lock"
# In the name of every file that a store may delete by itself. No such file is taken for a log.
OWN_MARK = ".cachetally."


def is_remote(location: str) -> bool:
    return location.startswith("s3://")


def absolute(location: str) -> str:
    """Return the one spelling of a location that holds in any working directory."""
    if is_remote(location):
        return location.rstrip("/")
    if scheme := re.match(r"\w[\w+]+://", location):  # the rest may hold a password
        raise CachetallyError(f"{scheme[0]}...: only local paths and s3:// addresses are supported")
    return os.path.realpath(os.path.expanduser(location))


def open_source(source: str, config: Config) -> BinaryIO:
    """Open a log for reading in blocks. Only a local file is sure to be seekable."""
    if source == STDIN:
        return sys.stdin.buffer
    if is_remote(source):
        from . import s3

        return s3.open_object(source, config.s3)
    if source.startswith("file://"):
        return open(unquote_to_bytes(source.removeprefix("file://")), "rb")
    # Setting up a buffer takes as long as reading a one-record file.
    return open(source, "rb", buffering=0)


def write_bytes(location: str, data: bytes, config: Config) -> None:
    """Write a file so that a reader sees all of the old one or all of the new."""
    if is_remote(location):
        from . import s3

        s3.write(location, data, config.s3)
    else:
        write_atomically(Path(absolute(location)), lambda draft: draft.write_bytes(data))


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill a draft, which then takes the path's name in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}{OWN_MARK}draft")
    try:
        write(draft)
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def list_names(location: str, config: Config) -> list[str]:
    """Return the files below a folder, at any depth, as sorted relative names with slashes."""
    root = absolute(location)
    if is_remote(root):
        from . import s3

        return sorted(found.address[len(root) + 1 :] for found in s3.list_objects(root, config.s3))
    return sorted(
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
    )
