"""Logged requests to the hashes and sizes of their prompts. This part goes row by row."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import polars as pl
import pyarrow as pa
from msgspec import Raw

from ...prompts import Body, body_tokens, fingerprint, from_block_hashes
from ...prompts.body import read_body
from ...schema import Prompt, Request, arrow_schema
from ..containers.syntax import NOT_JSON
from ..formats.flat import first_value
from ..paths import members
from .counting import AMBIGUOUS

DEFAULT_BLOCK_SIZE = 512
# What a body is held against, and what it can add to its row.
GIVEN = (
    *("provider", "model", "context_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("write_1h_tokens", "write_12h_tokens"),
)
CHANGED = (
    *("prompt_tokens", "uncached_tokens", "user", "session_id", "prefix_id", "marker_ttl_seconds"),
    "markers_sent",
)


class Sent(NamedTuple):
    body: Body
    url: str | None = None
    markers_known: bool = True


def sent_in(logged: Raw | bytes | str | None, markers_known: bool = True) -> Sent | None:
    """Split a request. An HTTP capture keeps the body beside its URL and headers."""
    if not logged:
        return None
    with suppress(*NOT_JSON):
        body = read_body(logged)
        if body.is_whole or isinstance(logged, str):
            return Sent(body, None, markers_known)
        capture = members(logged)
        url = msgspec.json.decode(first_value(capture, ["url"]) or b"null", type=str | None)
        inner = first_value(capture, ["body", "json"])
        return Sent(read_body(inner) if inner else body, url, markers_known)
    return None


def with_requests(calls: pl.DataFrame, requests: Mapping[int, Sent]) -> pl.DataFrame:
    """Take the model and the URL from the request, for responses that name neither."""
    sent = [requests.get(row) for row in calls["row"].to_list()]
    models = pl.Series([each and each.body.model_name() for each in sent], dtype=pl.String)
    urls = pl.Series([each and each.url for each in sent], dtype=pl.String)
    return calls.with_columns(
        asked_model=pl.coalesce("asked_model", models), url=pl.coalesce("url", urls)
    )


def with_prompts(calls: pl.DataFrame, requests: Mapping[int, Sent]) -> pl.DataFrame:
    calls = calls.with_columns(markers_sent=pl.lit(None, pl.Int64))
    names = (*GIVEN, *CHANGED)
    others = calls.select("row", "is_extra", "other_uncached", "block_hashes", "block_size").rows()
    rows, decided = [], []
    for cells, (number, is_extra, other, hashes, size) in zip(
        calls.select(names).rows(), others, strict=True
    ):
        rows.append(row := Request(**dict(zip(names, cells, strict=True))))
        sent = None if is_extra else requests.get(number)
        decided.append(bool(sent and other is not None and choose_by_size(row, other, sent.body)))
        if sent:
            fingerprint(sent.body, row, sent.markers_known)
        if hashes and row.prompt is None:
            with suppress(*NOT_JSON):
                ids = msgspec.json.decode(hashes, type=list[int | str])
                size = max(int(size or DEFAULT_BLOCK_SIZE), 1)
                row.prompt = from_block_hashes(ids, size, row.prompt_tokens) if ids else None
    is_undecided = ~pl.Series(decided, dtype=pl.Boolean)
    return calls.with_columns(
        *(
            pl.Series(name, [getattr(row, name) for row in rows], calls.schema[name])
            for name in CHANGED
        ),
        *(pl.when(is_undecided).then(name) for name in ("other_uncached", AMBIGUOUS)),
        prompt=pl.Series(prompt_array([row.prompt for row in rows])),
    )


def choose_by_size(row: Request, other_uncached: int, body: Body) -> bool:
    """Take the one reading of an input count that the body's size allows, if there is only one."""
    other_prompt = row.prompt_tokens + other_uncached - row.uncached_tokens
    low, high = body_tokens(body) or (0, 0)
    fits, other_fits = (low <= tokens <= high for tokens in (row.prompt_tokens, other_prompt))
    # A body that is too small for a count may only have lost a part, so it proves nothing.
    if fits == other_fits or max(row.prompt_tokens, other_prompt) > high:
        return False
    if other_fits:
        row.prompt_tokens, row.uncached_tokens = other_prompt, other_uncached
    return True


def prompt_array(prompts: list[Prompt | None]) -> pa.Array:
    blank = Prompt([], [])
    fields = list(arrow_schema(Prompt))
    columns: Any = zip(
        *(msgspec.structs.astuple(prompt or blank) for prompt in prompts), strict=True
    )
    return pa.StructArray.from_arrays(
        [pa.array(column, field.type) for column, field in zip(columns, fields, strict=True)],
        fields=fields,
        mask=pa.array([prompt is None for prompt in prompts]),
    )
