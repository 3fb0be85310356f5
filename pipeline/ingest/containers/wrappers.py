"""Records inside a record: after a log prefix, in a list or a string, in a shipper's envelope."""

import re

import msgspec
from msgspec import Raw

from .batch import MAX_DEPTH, TOO_DEEP
from .syntax import STRING, value_end

# Where log shippers, CloudWatch, journald and structured loggers put what the program wrote.
PAYLOAD_KEYS = (
    *("log_processed", "log", "@message", "message", "MESSAGE", "msg"),
    *("jsonPayload", "textPayload", "_source", "line"),
)
LIST_KEYS = (
    "logEvents",
    "events",
    "results",
    "data",
    "records",
    "Records",
    "items",
    "logs",
    "rows",
)
TIME_KEYS = ("timestamp", "@timestamp", "time", "date", "ts", "asctime", "container_time")
LABEL_KEYS = ("workload", "app", "service", "session_id")

decode = msgspec.json.Decoder(dict[str, Raw] | list[Raw] | str).decode
encode = msgspec.json.encode

next_value = re.compile(rb'\{(?=\s*")|\[(?=\s*\{\s*")|(?="\{\\")' + STRING).search
prefix_time = re.compile(
    rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
).search
json_member = re.compile(rb'"\s*:\s*["\d\[{]|":\s*\Z|\}\s*\Z').search
mentions_counts = re.compile(
    rb"(?i)tok(?:en)?s?(?:_?count)?[\\'\"]|(?:input|prompt)_?tokens"
).search
surrogates = re.compile(
    rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
).sub
non_numbers = re.compile(rb"(" + STRING + rb'|".*)|\bNaN\b|-?\bInfinity\b').sub


def unwrap(record: bytes) -> list[bytes] | None:
    """Return the records inside one that no format knows.

    The list is empty for what is rightly no record, such as ordinary logging. None means that the
    record is damaged, or that it holds no other.
    """
    if (repaired := repair(record)) != record:
        return [repaired]
    try:
        value = decode(record)
        if isinstance(value, dict):
            return from_object(value, record)
        return from_list(value) if isinstance(value, list) else from_text(value.encode())
    except msgspec.DecodeError:
        inside = from_text(record)
        return None if inside == [record.strip()] else inside
    except RecursionError:
        return None


def why_unreadable(record: bytes) -> str:
    """Say why a record is not JSON, without quoting it."""
    start = next_value(record)
    if value_end(record, start.end() if start else 1)[1] == MAX_DEPTH:
        return TOO_DEEP
    if b"'" in record and b'{"' not in record:
        return "not JSON but Python's own notation: log it with json.dumps or model_dump_json"
    return "not valid JSON: the record is damaged or cut short"


def repair(record: bytes) -> bytes:
    """Mend what loggers write and JSON forbids: half a character, half an emoji, NaN."""
    record = record.decode(errors="replace").encode()
    if b"\\ud" in record or b"\\uD" in record:
        record = surrogates(lambda found: found[1] or rb"\ufffd", record)
    if b"NaN" in record or b"Infinity" in record:
        record = non_numbers(lambda found: found[1] or b"null", record)
    return record


def from_text(text: bytes) -> list[bytes] | None:
    """Return the JSON values in log or SSE text, each with the time that stands before it."""
    records: list[bytes] = []
    position = 0
    while found := next_value(text, position):
        prefix = text[position : found.start()]
        if json_member(prefix):
            return None  # a part of a record that has lost its beginning
        position, depth = found.end(), 0
        if not found[0].startswith(b'"'):
            position, depth = value_end(text, position)
        if depth:  # the cut one is rejected by itself, after those that were whole
            return [*records, text[found.start() :]] if records else None
        time = prefix_time(prefix)
        context = {"container_time": Raw(b'"%s"' % time[0].replace(b",", b"."))} if time else {}
        records += with_context(text[found.start() : position], context)
    rest = text[position:].strip()
    if json_member(rest) or rest.startswith(b"{") or (not records and mentions_counts(rest)):
        return None
    return records


def from_list(elements: list[Raw]) -> list[bytes]:
    if not elements or not re.match(rb'\{\s*"field"\s*:', elements[0]):
        return [bytes(element) for element in elements]
    # One row of Logs Insights.
    cells = [msgspec.json.decode(cell, type=dict[str, str | None]) for cell in elements]
    return [encode({cell.get("field") or "": cell.get("value") for cell in cells})]


def from_object(members: dict[str, Raw], record: bytes) -> list[bytes] | None:
    if members.get("messageType") == Raw(b'"CONTROL_MESSAGE"'):
        return []
    context = context_of(members)
    payloads = [bytes(members[key]) for key in PAYLOAD_KEYS if key in members]
    for payload in payloads:
        inside = unwrap(payload) if payload.startswith(b'"') else [payload]
        if inside is None:
            return None
        if inside and payload.startswith((b'"', b"{", b"[")):
            return [part for inner in inside for part in with_context(inner, context)]
    for key in LIST_KEYS:
        if key in members and re.match(rb"\[\s*[\[{\]]", members[key]):
            elements = from_list(list(decode(members[key])))  # type: ignore[arg-type]
            return [part for inner in elements for part in with_context(inner, context)]
    return [] if payloads and not mentions_counts(record) else None


def context_of(envelope: dict[str, Raw]) -> dict[str, Raw]:
    """Return what an envelope says about the record in it: when it was written, and by whom."""
    context = {key: envelope[key] for key in LABEL_KEYS if re.match(b'"', envelope.get(key, b""))}
    for key in TIME_KEYS:
        if key in envelope:
            return context | {"container_time": envelope[key]}
    return context


def with_context(record: bytes, context: dict[str, Raw]) -> list[bytes]:
    """Put members before a record's own, so that its own prevail. In a list, before each one's."""
    if not context:
        return [record]
    if re.match(rb'\{\s*"', record):
        return [b"%s,%s" % (encode(context)[:-1], record[1:])]
    inside = unwrap(record)
    if inside is None:
        return [record]
    return [part for inner in inside for part in with_context(inner, context)]
