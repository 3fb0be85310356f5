"""The rule for text that may be kept: labels and ids stay, credentials and prose do not.

What is left out gives way to a hash, so equal values stay equal and ids still link.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

HIDDEN = "hidden-"
WORD_START = "(?:^|[^A-Za-z0-9])"
# Each has the credential as its one group, and is written for both `re` and RE2.
CREDENTIALS = (
    r"(sk-(?:ant|proj|or|svcacct|admin)-[\w-]{8,})",
    WORD_START + r"(sk-[\w-]{4,}|A[KS]IA[A-Z0-9]{12,}|(?:ABSK|bedrock-api-key-)\S{16,}"
    # Names of models and providers reach the store in lower case.
    r"|a[ks]ia[a-z0-9]{16}|(?:absk|aiza)[a-z0-9_+/=-]{30,}|eyj[a-z0-9_-]+\.[\w.-]+"
    r"|AIza[\w-]{20,}|ya29\.[\w.-]{20,}|eyJ[\w-]+\.[\w.-]+|(?:xox[a-z]|glpat|nvapi)-[\w-]{20,}"
    r"|(?:gsk|csk|hf|gh[pousr]|github_pat|xai|pplx|r8|fw|lsv2|[rs]k_live|[rs]k_test)[_-]\w{20,}"
    r"|(?:[Bb]earer|[Bb]asic) [\w.~+/=-]{8,})",
    r"(?i:(?:api[-_]?key|password|secret|access[-_]token)\"? ?[=:] ?\"?)([^\s\"&,;]{6,})",
    # A URL's user name and password, and its query.
    r"://([^/\s]+)@",
    r"\?(\S+=\S+)",
)
CREDENTIAL = re.compile("|".join(CREDENTIALS))
LOOK_ALIKE = re.compile(
    rf"{HIDDEN}[0-9a-f]+|sk-learn[a-z-]*|(?i:asia[a-z]+)|[Bb]asic [A-Za-z][a-z-]+"
)
SECRET_NAME = re.compile(
    r"authoriz|cookie|credential|passw|secret|signature|(?:api|access|private)[-_ ]?key"
    r"|token$|(?:^|[-_ ])auth$|^key$",
    re.IGNORECASE,
)
# Text of which the rule may change anything has a match of these, or is long. So has any longer
# text around it, which lets one search clear a whole column.
DOUBTFUL_TEXT = "|".join(("[^!-~]", *CREDENTIALS)).replace(WORD_START, "")
DOUBTFUL_TAGS = rf"{DOUBTFUL_TEXT}|\\|(?i:auth|cookie|credential|passw|secret|signature|key|token)"

# LiteLLM's ids for the Responses API, the longest labels known, have about 300 characters.
MAX_LABEL_LENGTH = 512
MAX_TAG_LENGTH = 256
MAX_LABEL_WORDS = 10
# A name with more words than this has capitals, as in `Office of the Chief Data Officer`.
MAX_LOWERCASE_LABEL_WORDS = 5
NAME_JOINERS = frozenset("a an and da de der for in of on the to van von".split())  # noqa: SIM905
SENTENCE_WORD = re.compile(
    r"a|an|the|th(?:is|at|ese|ose)|i|me|my|we|you|he|his|she|her|it|they|their"
    r"|am|is|are|was|were|has|have|do|does|can|will|please|what|why|how|who|when|where|which"
)
# Scripts that put no spaces between words: a long run of them, or the end of a sentence.
UNSPACED_PROSE = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{16}|[\u3002\uff01\uff1f]")
SCALARS = (str, int, float)


@lru_cache(maxsize=4096)
def safe_label(label: str) -> str:
    """Return a label in one spelling and with no credential, or a hash if it is prose."""
    label = unicodedata.normalize("NFC", label.strip())
    if is_prose(label):
        return HIDDEN + xxh3_64_hexdigest(label.encode(errors="replace"))
    return without_credentials(label)


def safe_source(source: str) -> str:
    """Return the name under which a log is stored. Its folder is searched only once."""
    folder, slash, name = source.rpartition("/")
    return without_credentials(folder) + slash + without_credentials(name)


@lru_cache(maxsize=256)
def without_credentials(text: str) -> str:
    """Return a path or a message of ours, with a short hash for each credential."""
    return CREDENTIAL.sub(_hide, text)


def _hide(found: re.Match[str]) -> str:
    secret = found[found.lastindex or 0]
    if LOOK_ALIKE.fullmatch(secret):
        return found[0]
    before, _, after = found[0].rpartition(secret)
    return f"{before}{HIDDEN}{xxh3_64_hexdigest(secret.encode(errors='replace'))[:8]}{after}"


def is_prose(text: str) -> bool:
    """Tell a sentence from a name such as `Office of the CTO` or `nightly eval runner`."""
    words = text.split()
    lowercase = sum(word[0].islower() and word not in NAME_JOINERS for word in words)
    has_grammar = len(words) > 3 and any(SENTENCE_WORD.fullmatch(word.lower()) for word in words)
    has_full_stop = len(words) > 2 and text.endswith((".", "?", "!"))
    return (
        len(text) > MAX_LABEL_LENGTH
        or "\n" in text
        or len(words) > MAX_LABEL_WORDS
        or (lowercase > 1 and len(words) > MAX_LOWERCASE_LABEL_WORDS)
        or (lowercase > 0 and (has_grammar or has_full_stop))
        or bool(UNSPACED_PROSE.search(text))
    )


def safe_tags(logged: str | None) -> str | None:
    """Return tags as a JSON object. In a list, `name:value` is a pair and any other tag is true."""
    try:
        tags = msgspec.json.decode(logged or "", type=dict[str, Any] | list[Any])
    except (msgspec.DecodeError, RecursionError):
        return None
    pairs = tags.items() if isinstance(tags, dict) else map(split_tag, tags)
    members = [member(name, value) for name, value in pairs if isinstance(value, SCALARS)]
    kept = ",".join(text for _, text in sorted(dict(filter(None, members)).items()))
    return f"{{{kept}}}" if kept else None


def split_tag(tag: object) -> tuple[str, object]:
    if not isinstance(tag, str):
        return "", None
    name, colon, value = safe_label(tag).partition(":")
    return name.strip(), value.strip() if colon else True


@lru_cache(maxsize=4096, typed=True)
def member(name: str, value: str | float) -> tuple[str, str] | None:
    """Return a tag's name and its JSON, if it is safe to keep."""
    if not name or len(f"{name}{value}") > MAX_TAG_LENGTH or SECRET_NAME.search(name):
        return None
    safe = {safe_label(name): safe_label(value) if isinstance(value, str) else value}
    return name, msgspec.json.encode(safe)[1:-1].decode()
