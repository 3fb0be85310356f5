"""anthropic:// and openai://: the usage and cost reports of a provider's admin API."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec
import urllib3

from ..config import Bills
from ..errors import CachetallyError
from ..parameters import value
from . import Feed, since_option

TIMEOUT = urllib3.Timeout(connect=10, read=60)
RETRY = urllib3.Retry(
    total=5,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504, 529),
    raise_on_status=False,
    retry_after_max=120,
)
DAYS_PER_PAGE = 31
ORGANISATION = re.compile(r"[a-z0-9_]{0,32}")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Api(NamedTuple):
    """One provider's admin API."""

    key_variable: str
    # The member of a result that says whose usage it is.
    account: str
    headers: Callable[[str], dict[str, str]]
    period: Callable[[datetime, datetime], dict[str, object]]
    # Each report's path, what it must be grouped by, and what only some organisations can group by.
    reports: tuple[tuple[str, list[str], list[str]], ...]


APIS = {
    "anthropic": Api(
        "ANTHROPIC_ADMIN_KEY",
        "workspace_id",
        lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
        lambda start, end: {"starting_at": f"{start:%FT%TZ}", "ending_at": f"{end:%FT%TZ}"},
        (
            (
                "/v1/organizations/usage_report/messages",
                ["model", "service_tier", "context_window"],
                ["inference_geo", "speed"],
            ),
            ("/v1/organizations/cost_report", ["description"], []),
        ),
    ),
    "openai": Api(
        "OPENAI_ADMIN_KEY",
        "project_id",
        lambda key: {"Authorization": f"Bearer {key}"},
        lambda start, end: {"start_time": int(start.timestamp()), "end_time": int(end.timestamp())},
        (
            ("/organization/usage/completions", ["model", "batch"], ["service_tier"]),
            ("/organization/costs", ["line_item"], []),
        ),
    ),
}


class Page(msgspec.Struct):
    data: list[dict[str, Any]]
    has_more: bool = False
    next_page: str | None = None


class BadRequestError(OSError):
    """The API did not take the parameters."""


class AdminFeed(Feed):
    def __init__(self, provider: str, rest: str, settings: Bills) -> None:
        self.api = APIS[provider]
        place, _, query = rest.partition("?")
        options = dict(parse_qsl(query))
        self.since = since_option(options.pop("since", None))
        self.organisation = options.pop("org", "").lower()
        if place.strip("/") or options or not ORGANISATION.fullmatch(self.organisation):
            raise CachetallyError(
                f"{provider}:// takes only ?since=DATE and ?org=WORD. The key goes in "
                f"{self.api.key_variable}, and another server in bills.{provider}_url."
            )
        self.source = f"{provider}://{self.organisation}"
        self.variable = f"{self.api.key_variable}_{self.organisation.upper()}".rstrip("_")
        self.key = os.environ.get(self.variable, "").strip()
        if not (self.key and self.key.isascii() and self.key.isprintable()):
            raise CachetallyError(f"{provider}:// needs an admin key in {self.variable}.")
        self.base = getattr(settings, f"{provider}_url").rstrip("/")
        url = urlsplit(self.base)
        self.host = url.hostname or ""
        if url.scheme != "https" and not (url.scheme == "http" and self.host in LOOPBACK):
            raise CachetallyError(
                f"bills.{provider}_url must begin with https://, to hide the key."
            )
        proxy = getproxies().get("https")
        if proxy and self.host not in LOOPBACK and not proxy_bypass(self.host):
            login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(proxy).auth)
            self.pool: urllib3.PoolManager = urllib3.ProxyManager(proxy, proxy_headers=login)
        else:
            self.pool = urllib3.PoolManager()

    def chunks(self, cursor: str | None) -> Iterator[bytes]:
        today = datetime.combine(datetime.now(UTC), time(), UTC)
        if self.since:
            start = datetime.combine(self.since, time(), UTC)
        elif cursor:
            start = datetime.fromisoformat(cursor) - timedelta(days=value("refetch_days"))
        else:
            start = today - timedelta(days=value("first_fetch_days"))
        period = self.api.period(start, today + timedelta(days=1))
        # All or nothing: usage without its cost would leave an old cost beside a new usage.
        buckets = []
        for path, needed, optional in self.api.reports:
            try:
                buckets += list(self._buckets(path, period, needed + optional))
            except BadRequestError:
                buckets += self._buckets(path, period, needed)
        if self.organisation:  # so that its bill adds to the others', as a workspace's does
            for result in (result for bucket in buckets for result in bucket.get("results", ())):
                result[self.api.account] = self.organisation
        yield msgspec.json.Encoder().encode_lines(buckets)
        self.cursor = today.isoformat()

    def _buckets(
        self, path: str, period: dict[str, object], groups: list[str]
    ) -> Iterator[dict[str, Any]]:
        query = period | {"bucket_width": "1d", "limit": DAYS_PER_PAGE, "group_by[]": groups}
        headers = self.api.headers(self.key)
        if "speed" in groups:
            headers["anthropic-beta"] = "fast-mode-2026-02-01"
        seen: set[str | None] = {None}
        while True:
            page = self._get(f"{path}?{urlencode(query, doseq=True)}", headers)
            yield from page.data
            if not page.has_more:
                return
            if page.next_page in seen:
                raise OSError(f"{self.host} says that there is more, and names no new page")
            seen.add(page.next_page)
            query["page"] = page.next_page

    def _get(self, path: str, headers: dict[str, str]) -> Page:
        """A reply's text is never quoted, as a provider's refusal can repeat the key."""
        try:
            # A redirect would hand the key to another host.
            reply = self.pool.request(
                "GET",
                self.base + path,
                headers=headers,
                timeout=TIMEOUT,
                retries=RETRY,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            cause = type(getattr(error, "reason", error)).__name__
            raise OSError(f"{self.host} could not be reached ({cause})") from None
        if reply.status in (401, 403):
            raise OSError(
                f"{self.host} refused the key (HTTP {reply.status}). "
                f"{self.variable} must hold an admin key, not an ordinary one"
            )
        if reply.status != 200:
            failure = BadRequestError if reply.status == 400 else OSError
            raise failure(f"{self.host} answered HTTP {reply.status} to {path.partition('?')[0]}")
        try:
            return msgspec.json.decode(reply.data, type=Page)
        except msgspec.DecodeError:
            raise OSError(f"{self.host} answered with something that is no report") from None
