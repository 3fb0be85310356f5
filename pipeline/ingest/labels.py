"""Callers' labels and tags, with any credential in them left out."""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec
from xxhash import xxh3_64_hexdigest

SECRET = re.compile(
    r"\b(?:sk-[\w-]{4,}|A[KS]IA[A-Z0-9]{12,}|ABSK\S{16,}|AIza[\w-]{20,}|eyJ[\w-]+\.[\w.-]+"
    r"|(?:gsk|hf|ghp|xai)[_-]\w{20,}|(?:[Bb]earer|Basic) [\w.~+/=-]{8,})"
    # A URL's user name and password, and its query.
    r"|(?<=://)[^/@\s]+(?=@)|(?<=\?)\S+=\S+"
)
SECRET_NAME = re.compile(
    r"authoriz|cookie|credential|passw|secret|signature|(?:api|access|private)[-_ ]?key"
    r"|token$|(?:^|[-_ ])auth$|^key$",
    re.IGNORECASE,
)
# A longer value is no tag, and may be a prompt.
MAX_TAG_LENGTH = 256


@lru_cache(maxsize=4096)
def safe_label(label: str) -> str:
    """Put a short hash in the place of each credential, so that labels still differ."""
    return SECRET.sub(lambda found: "hidden-" + xxh3_64_hexdigest(found[0].encode())[:8], label)


def tags_json(tags: Mapping[str, object] | list[object]) -> str | None:
    """Return tags as a JSON object. In a list, `name:value` is a pair and any other tag is true."""
    pairs = tags.items() if isinstance(tags, Mapping) else map(split_tag, tags)
    kept = {
        safe_label(name): safe_label(value) if isinstance(value, str) else value
        for name, value in pairs
        if name
        and isinstance(value, str | int | float)
        and len(f"{name}{value}") <= MAX_TAG_LENGTH
        and not SECRET_NAME.search(name)
    }
    return msgspec.json.encode(kept, order="sorted").decode() if kept else None


def split_tag(tag: object) -> tuple[str, object]:
    if not isinstance(tag, str):
        return "", None
    name, colon, value = safe_label(tag).partition(":")
    return name.strip(), value.strip() if colon else True


def workload_in(tags: Mapping[str, object]) -> str | None:
    """Return the application that a caller's tags name."""
    for name in ("workload", "app", "application", "service", "project"):
        if isinstance(value := tags.get(name), str) and value:
            return safe_label(value)
    return None
