"""The user's own names for the fields of a home-made log."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from ...config import Config, Mapping, suggestion
from ...errors import CachetallyError
from ..containers.syntax import NOT_JSON
from ..paths import follow, members

# These are set on the rows of every format. The others are for home-made logs.
MAPPED_LABELS = (
    *("workload", "session_id", "agent_id", "user", "team", "account", "deployment", "region"),
    "prefix_id",
)
COUNTS = (
    *("prompt_tokens", "uncached_tokens", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens"),
    *("write_5m_tokens", "write_1h_tokens", "write_30m_tokens", "write_12h_tokens"),
)
FIELDS = (
    *MAPPED_LABELS,
    *COUNTS,
    *("timestamp", "request_id", "provider", "model", "url", "tier", "tags", "logged_usd"),
    *("latency_ms", "ttft_ms", "prefix_tokens", "block_hashes", "block_size"),
    *("request", "response", "usage"),
)
SETTINGS = {"time_is": ("start", "end"), "date_order": ("day_first", "month_first"), "timezone": ()}
# Not a field: its value lists the names of counts that only restate others.
IGNORE = "ignore"
SYNONYMS = {"started_at": "timestamp", "time": "timestamp"}


def with_mappings(config: Config, options: Iterable[str]) -> Config:
    """Return the config with `--map FIELD=PATH` options added, and its mapping checked."""
    fields = dict(config.mapping.fields)
    for option in options:
        name, _, path = (part.strip() for part in option.partition("="))
        if not path:
            raise CachetallyError(f"--map {option}: write FIELD=PATH, as in timestamp=meta.sent_at")
        fields[name] = f"{fields[name]},{path}" if name == IGNORE and name in fields else path
    settings = {name: fields.pop(name, getattr(config.mapping, name)) for name in SETTINGS}
    for name, choices in SETTINGS.items():
        if choices and settings[name] not in (None, *choices):
            raise CachetallyError(f"--map {name}: write {' or '.join(choices)}")
    try:
        mapping = msgspec.convert(settings | {"fields": fields}, Mapping)
    except msgspec.ValidationError as error:
        raise CachetallyError(f"--map: {error}") from error
    checked_paths(mapping)
    return msgspec.structs.replace(config, mapping=mapping)


def checked_paths(mapping: Mapping) -> dict[str, str]:
    paths = {SYNONYMS.get(name, name): path for name, path in mapping.fields.items()}
    paths.pop(IGNORE, None)
    for name in paths:
        if name not in FIELDS:
            raise CachetallyError(f"mapping: unknown field {name!r}. {suggestion(name, FIELDS)}")
    lists = {path.rpartition("[*]")[0] for path in paths.values() if "[*]" in path}
    if any(not max(lists, key=len).startswith(each) for each in lists):
        raise CachetallyError("mapping: every path with [*] must go through the same list")
    return paths


def mapped_labels(record: bytes, paths: dict[str, str]) -> dict[str, str]:
    """Return the labels that a mapping finds in one record."""
    labels = {}
    parts = members(record)
    for name in paths.keys() & MAPPED_LABELS:
        with suppress(*NOT_JSON):
            label = msgspec.json.decode(
                follow(parts, paths[name]) or follow(parts, f"mapped.{name}") or b"null"
            )
            if isinstance(label, str | int) and label != "":
                labels[name] = str(label)
    return labels
