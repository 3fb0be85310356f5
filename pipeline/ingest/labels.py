"""Callers' labels and tags, with any credential in them left out."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

SECRET = re.compile(
    r"\b(?:sk-[\w-]{4,}|A[KS]IA[A-Z0-9]{12,}|ABSK\S{16,}|AIza[\w-]{20,}|eyJ[\w-]+\.[\w.-]+"
    r"|(?:gsk|hf|ghp|xai)[_-]\w{20,}|(?:[Bb]earer|Basic) [\w.~+/=-]{8,})"
    # A URL's user name and password, and its query.
    r"|(?<=://)[^/@\s]+(?=@)|(?<=\?)\S+=\S+"
)
# Ids are the labels that never repeat, and most are spelled in a way that no secret above is.
HEX_ID = re.compile(r"[0-9a-f-]+")
SECRET_NAME = re.compile(
    r"authoriz|cookie|credential|passw|secret|signature|(?:api|access|private)[-_ ]?key"
    r"|token$|(?:^|[-_ ])auth$|^key$",
    re.IGNORECASE,
)
# A longer value is no tag, and may be a prompt.
MAX_TAG_LENGTH = 256
SCALARS = (str, int, float)


@lru_cache(maxsize=4096)
def safe_label(label: str) -> str:
    """Return a label in one spelling, with a short hash in the place of each credential."""
    if HEX_ID.fullmatch(label):
        return label
    label = unicodedata.normalize("NFC", label.strip())
    return SECRET.sub(lambda found: "hidden-" + xxh3_64_hexdigest(found[0].encode())[:8], label)


def tags_json(tags: dict[str, Any] | list[Any]) -> str | None:
    """Return tags as a JSON object. In a list, `name:value` is a pair and any other tag is true."""
    pairs = tags.items() if isinstance(tags, dict) else map(split_tag, tags)
    members = [member(name, value) for name, value in pairs if isinstance(value, SCALARS)]
    kept = ",".join(text for _, text in sorted(dict(filter(None, members)).items()))
    return f"{{{kept}}}" if kept else None


def split_tag(tag: object) -> tuple[str, object]:
    if not isinstance(tag, str):
        return "", None
    name, colon, value = safe_label(tag).partition(":")
    return name.strip(), value.strip() if colon else True


@lru_cache(maxsize=4096)
def is_safe_name(name: str) -> bool:
    return bool(name) and not SECRET_NAME.search(name)


@lru_cache(maxsize=4096, typed=True)
def member(name: str, value: str | float) -> tuple[str, str] | None:
    """Return a tag's name and its JSON, if it is safe to keep."""
    if len(f"{name}{value}") > MAX_TAG_LENGTH or not is_safe_name(name):
        return None
    safe = {safe_label(name): safe_label(value) if isinstance(value, str) else value}
    return name, msgspec.json.encode(safe)[1:-1].decode()
