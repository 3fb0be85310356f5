"""Objects on S3, by their s3:// address. Every failure is an OSError that names the address."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import botocore.config
import botocore.session
from botocore.exceptions import BotoCoreError, ClientError

from .config import S3

SCHEME = "s3://"
SMALL_OBJECT_BYTES = 1 << 20
CLIENT_SETTINGS = botocore.config.Config(
    retries={"mode": "standard", "max_attempts": 6},
    connect_timeout=10,
    max_pool_connections=32,
    parameter_validation=False,
    # Not every server that speaks S3 knows the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict")
# Or each of a pool's threads would ask for credentials.
_CONNECTING = threading.Lock()


class Object(NamedTuple):
    address: str
    size: int
    etag: str
    modified_at: float


def list_objects(folder: str, settings: S3) -> Iterator[Object]:
    """Yield every object below a folder, at any depth."""
    with _connect(folder.rstrip("/"), settings) as (client, at):
        listing = client.get_paginator("list_objects_v2")
        for page in listing.paginate(Bucket=at["Bucket"], Prefix=at["Key"] and f"{at['Key']}/"):
            for found in page.get("Contents", []):
                address = f"{SCHEME}{at['Bucket']}/{found['Key']}"
                yield Object(address, found["Size"], found["ETag"], found["LastModified"])


def find_object(address: str, settings: S3) -> Object | None:
    try:
        with _connect(address, settings) as (client, at):
            if not at["Key"]:
                return None
            found = client.head_object(**at)
    except FileNotFoundError:
        return None
    return Object(address, found["ContentLength"], found["ETag"], found["LastModified"])


def read(address: str, settings: S3) -> tuple[bytes, str | None]:
    """Return an object's bytes and ETag."""
    with _connect(address, settings) as (client, at):
        response = client.get_object(**at)
        return response["Body"].read(), response["ETag"]


def open_object(address: str, settings: S3) -> BinaryIO:
    """Return a small object whole, and a large one as a stream."""
    with _connect(address, settings) as (client, at):
        response = client.get_object(**at)
        if response["ContentLength"] <= SMALL_OBJECT_BYTES:
            return io.BytesIO(response["Body"].read())
        return io.BufferedReader(_Download(address, response["Body"]), SMALL_OBJECT_BYTES)


def write(address: str, content: bytes | Path, settings: S3) -> None:
    # Without its type, a browser would download a report instead of showing it.
    kind = {"ContentType": "text/html; charset=utf-8"} if address.endswith(".html") else {}
    with (
        content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as body,
        _connect(address, settings) as (client, at),
    ):
        client.put_object(**at, **kind, Body=body)


def replace(address: str, content: bytes, etag: str | None, settings: S3) -> bool:
    """Write only if the object still has this ETag (None: is absent). Return whether it had."""
    condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
    with _connect(address, settings) as (client, at):
        try:
            client.put_object(**at, **condition, Body=content)
        except ClientError as error:
            if error.response["Error"]["Code"] in LOST_RACE:
                return False
            raise
    return True


def delete(address: str, settings: S3) -> None:
    with _connect(address, settings) as (client, at):
        client.delete_object(**at)


class _Download(io.RawIOBase):
    def __init__(self, address: str, body: Any) -> None:
        self.address = address
        self.body = body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _named_errors(self.address):
            content = self.body.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def close(self) -> None:
        self.body.close()
        super().close()


@contextmanager
def _connect(address: str, settings: S3) -> Iterator[tuple[Any, dict[str, str]]]:
    bucket, _, key = address.removeprefix(SCHEME).partition("/")
    with _named_errors(address):
        environment = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
        with _CONNECTING:
            client = _client(settings, environment, os.getpid())
        yield client, {"Bucket": bucket, "Key": key}


@contextmanager
def _named_errors(address: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if error.response["Error"]["Code"] == "InvalidObjectState":
            raise OSError(f"{address}: the object is archived; restore it first") from error
        if status == 404:
            raise FileNotFoundError(f"{address}: no such object or bucket") from error
        if status == 403:
            raise PermissionError(f"{address}: access denied") from error
        raise OSError(f"{address}: {error}") from error
    except BotoCoreError as error:
        raise OSError(f"{address}: {error}") from error


@cache
def _client(settings: S3, environment: tuple[tuple[str, str], ...], process: int) -> Any:
    """Connect, once for each state of the environment. A forked worker needs its own sockets."""
    session = botocore.session.Session()
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_seconds)
    region = settings.region or os.getenv("AWS_REGION") or session.get_config_variable("region")
    return session.create_client(
        "s3", region or "us-east-1", endpoint_url=settings.endpoint, config=CLIENT_SETTINGS
    )


def _seconds(timestamp: str) -> float:
    """Read a listing's or a header's time. botocore's own way is most of a listing's cost."""
    parse = datetime.fromisoformat if timestamp[:4].isdigit() else parsedate_to_datetime
    return parse(timestamp).timestamp()
