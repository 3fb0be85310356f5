"""The user's own names for the fields of a home-made log."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw

from ..config import Config, Mapping, suggestion
from ..errors import CachetallyError
from .labels import safe_label
from .spellings import NOTHING, Fields, decode_fields, encode, fold, members

# These are set on the rows of every format. The others make a record look like a wrapper.
LABELS = (
    *("workload", "session_id", "agent_id", "user", "team", "account", "deployment", "region"),
    "prefix_id",
)
COUNTS = (
    *("prompt_tokens", "uncached_tokens", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens"),
    *("write_5m_tokens", "write_1h_tokens", "write_30m_tokens", "write_12h_tokens"),
)
FIELDS = (
    *LABELS,
    *COUNTS,
    *("timestamp", "request_id", "provider", "model", "url", "tier", "tags", "logged_usd"),
    *("latency_ms", "ttft_ms", "prefix_tokens", "block_hashes", "block_size"),
    *("request", "response", "usage"),
)
SETTINGS = ("time_is", "timezone")
SYNONYMS = {"started_at": "timestamp", "time": "timestamp"}


def with_mappings(config: Config, options: Iterable[str]) -> Config:
    """Return the config with `--map FIELD=PATH` options added, and its mapping checked."""
    fields = dict(config.mapping.fields)
    for option in options:
        name, _, path = (part.strip() for part in option.partition("="))
        if not path:
            raise CachetallyError(f"--map {option}: write FIELD=PATH, as in timestamp=meta.sent_at")
        fields[name] = path
    settings = {name: fields.pop(name, getattr(config.mapping, name)) for name in SETTINGS}
    if settings["time_is"] not in ("start", "end"):
        raise CachetallyError("--map time_is: write start or end")
    try:
        mapping = msgspec.convert(settings | {"fields": fields}, Mapping)
    except msgspec.ValidationError as error:
        raise CachetallyError(f"--map: {error}") from error
    checked_paths(mapping)
    return msgspec.structs.replace(config, mapping=mapping)


def checked_paths(mapping: Mapping) -> dict[str, str]:
    paths = {SYNONYMS.get(name, name): path for name, path in mapping.fields.items()}
    for name in paths:
        if name not in FIELDS:
            raise CachetallyError(f"mapping: unknown field {name!r}. {suggestion(name, FIELDS)}")
    return paths


class Mapper:
    """Copies each mapped value to where the formats look for it."""

    def __init__(self, mapping: Mapping) -> None:
        self.paths = checked_paths(mapping)
        self.never_found = set(self.paths)

    def apply(self, record: bytes, labels: dict[str, str]) -> bytes:
        """Return the record with the mapped fields added, and add the labels for its rows."""
        fields = decode_fields(record)
        found = {
            name: value
            for name, path in self.paths.items()
            if (value := follow(fields, path)) is not None and bytes(value) not in NOTHING
        }
        self.never_found -= found.keys()
        labels |= {
            name: safe_label(str(label))
            for name in LABELS
            if name in found and isinstance(label := msgspec.json.decode(found[name]), str | int)
        }
        counts = {name: found.pop(name) for name in COUNTS if name in found}
        if "request_id" in found:
            fields.pop("id", None)
        if counts:
            # Counts that need no mapping stand beside the mapped ones.
            usage = members(found.get("usage") or fields.get("usage")) or {
                key: value for key, value in fields.items() if key.lower().endswith("tokens")
            }
            found["usage"] = Raw(encode(usage | counts))
        return encode(fields | found)


def follow(fields: Fields, path: str) -> Raw | None:
    """Return the value at a path such as `calls[0].usage`. A key may itself hold dots."""
    if path in fields:
        return fields[path]
    steps = re.sub(r"\[(\d+)]", r".\1", path.removeprefix("$.")).split(".")
    for length in range(len(steps), 0, -1):
        key = ".".join(steps[:length])
        value = fields.get(key) or next((fields[k] for k in fields if fold(k) == fold(key)), None)
        if value is not None:
            rest = ".".join(steps[length:])
            return follow(members(value), rest) if rest else value
    return None
