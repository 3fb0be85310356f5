"""Objects on S3, by their s3:// address. Every failure is an OSError that names the address."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import botocore.session
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from obstore import exceptions
from obstore.store import S3Store

from .config import S3

SCHEME = "s3://"
SMALL_OBJECT_BYTES = 1 << 20
# Or each of a pool's threads would ask for credentials.
_CONNECTING = threading.Lock()


class Object(NamedTuple):
    address: str
    size: int
    etag: str
    modified_at: float


def list_objects(folder: str, settings: S3) -> Iterator[Object]:
    """Yield every object below a folder, at any depth."""
    with _connect(folder, settings) as (bucket, key):
        for page in bucket.list(key, chunk_size=1000):
            for meta in page:
                yield _describe(folder, meta)


def find_object(address: str, settings: S3) -> Object | None:
    try:
        with _connect(address, settings) as (bucket, key):
            return _describe(address, bucket.head(key)) if key else None
    except FileNotFoundError:
        return None


def read(address: str, settings: S3) -> tuple[bytes, str | None]:
    """Return an object's bytes and ETag."""
    with _connect(address, settings) as (bucket, key):
        response = bucket.get(key)
        etag = response.meta["e_tag"]
        return bytes(response.bytes()), etag


def open_object(address: str, settings: S3) -> BinaryIO:
    """Return a small object whole, and a large one as a stream."""
    with _connect(address, settings) as (bucket, key):
        response = bucket.get(key)
        if response.meta["size"] <= SMALL_OBJECT_BYTES:
            return io.BytesIO(response.bytes())
        return io.BufferedReader(_Download(address, iter(response.stream(SMALL_OBJECT_BYTES))))


def write(address: str, content: bytes | Path, settings: S3) -> None:
    with _connect(address, settings) as (bucket, key):
        # Without its type, a browser would download a report instead of showing it.
        attributes = {"Content-Type": "text/html; charset=utf-8"} if key.endswith(".html") else {}
        bucket.put(key, content, attributes=attributes)


def replace(address: str, content: bytes, etag: str | None, settings: S3) -> bool:
    """Write only if the object still has this ETag (None: is absent). Return whether it had."""
    with _connect(address, settings) as (bucket, key):
        try:
            bucket.put(key, content, mode={"e_tag": etag} if etag else "create")
        except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
            return False
        return True


def delete(address: str, settings: S3) -> None:
    with _connect(address, settings) as (bucket, key):
        bucket.delete(key)


class _Download(io.RawIOBase):
    def __init__(self, address: str, chunks: Iterator[bytes]) -> None:
        self.address = address
        self.chunks = chunks
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.rest:
            with _named_errors(self.address):
                self.rest = memoryview(next(self.chunks, b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def _split(address: str) -> tuple[str, str]:
    bucket, _, key = address.removeprefix(SCHEME).partition("/")
    return bucket, key.strip("/")


def _describe(address: str, meta: Any) -> Object:
    return Object(
        f"{SCHEME}{_split(address)[0]}/{meta['path']}",
        meta["size"],
        meta["e_tag"] or "",
        meta["last_modified"].timestamp(),
    )


@contextmanager
def _connect(address: str, settings: S3) -> Iterator[tuple[S3Store, str]]:
    name, key = _split(address)
    with _named_errors(address):
        environment = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
        with _CONNECTING:
            bucket = _bucket(name, settings, environment)
        yield bucket, key


@contextmanager
def _named_errors(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, exceptions.BaseError, BotoCoreError, ClientError) as error:
        cause = str(error).partition("\n")[0]
        # A failed listing has no class of its own, only its status.
        if isinstance(error, FileNotFoundError) or "404 Not Found" in cause:
            raise FileNotFoundError(f"{address}: no such object or bucket") from error
        if isinstance(error, exceptions.PermissionDeniedError) or "403 Forbidden" in cause:
            raise PermissionError(f"{address}: access denied") from error
        raise OSError(f"{address}: {cause}") from error


def connection_options(settings: S3) -> Any:
    """Return the region and any endpoint: from the config, else the environment or the profile."""
    session = botocore.session.Session()
    region = settings.region or os.getenv("AWS_REGION") or session.get_config_variable("region")
    endpoint = (
        settings.endpoint
        or os.getenv("AWS_ENDPOINT_URL_S3")
        or os.getenv("AWS_ENDPOINT_URL")
        or session.get_scoped_config().get("endpoint_url")
    )
    endpoints = {"endpoint": endpoint, "aws_endpoint_url_s3": endpoint} if endpoint else {}
    return {"region": region or "us-east-1", **endpoints}


@cache
def _bucket(name: str, settings: S3, environment: tuple[tuple[str, str], ...]) -> S3Store:
    """Connect, once for each state of the environment."""
    # obstore alone knows no profiles, SSO or credential_process.
    credentials = botocore.session.Session().get_credentials()
    if credentials is None:
        raise NoCredentialsError

    def current_credentials() -> Any:
        current = credentials.get_frozen_credentials()
        return {
            "access_key_id": current.access_key,
            "secret_access_key": current.secret_key,
            "token": current.token,
            # botocore renews temporary credentials at least ten minutes before they expire.
            "expires_at": datetime.now(UTC) + timedelta(minutes=9),
        }

    options = connection_options(settings)
    return S3Store(
        name,
        config=options,
        credential_provider=current_credentials,
        client_options={
            "allow_http": options.get("endpoint", "").startswith("http://"),
            # A large log is read as fast as it is parsed, so only silence is a fault.
            "timeout": timedelta(hours=6),
            "read_timeout": timedelta(minutes=1),
        },
    )
