"""The OTLP JSON envelope, flattened to spans."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import Raw, field


class Part(msgspec.Struct, rename="camel", gc=False):
    pass


class Attribute(Part):
    key: str
    # Left undecoded, since most of the bytes are prompts that nobody reads.
    value: Raw = Raw()


class Entry(Part):
    """A span or a log record."""

    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    time_unix_nano: int = 0
    attributes: list[Attribute] | None = None


class Named(Part):
    name: str = ""
    attributes: list[Attribute] | None = None


class Scope(Part):
    scope: Named | None = None
    instrumentation_library: Named | None = None
    spans: list[Entry] = field(default_factory=list)
    log_records: list[Entry] = field(default_factory=list)


class Resource(Part):
    resource: Named | None = None
    scope_spans: list[Scope] = field(default_factory=list)
    instrumentation_library_spans: list[Scope] = field(default_factory=list)
    scope_logs: list[Scope] = field(default_factory=list)


class TracesExport(Part):
    resources: list[Resource] = field(name="resourceSpans")


class TempoExport(Part):
    resources: list[Resource] = field(name="batches")


class LogsExport(Part):
    resources: list[Resource] = field(name="resourceLogs")


Export = TracesExport | TempoExport | LogsExport


class Span(NamedTuple):
    """A span, or a log record as a span with no id and no start. Times are in nanoseconds."""

    scope: str
    trace_id: str
    span_id: str
    parent_span_id: str
    start: int
    end: int
    # With those of its resource.
    attributes: dict[str, Raw]


def spans_of(export: Export) -> Iterator[Span]:
    for group in export.resources:
        shared = by_key((group.resource or Named()).attributes)
        for scope in group.scope_spans + group.instrumentation_library_spans + group.scope_logs:
            name = (scope.scope or scope.instrumentation_library or Named()).name
            for span in scope.spans:
                ids = span.trace_id, span.span_id, span.parent_span_id or ""
                times = span.start_time_unix_nano, span.end_time_unix_nano
                yield Span(name, *ids, *times, shared | by_key(span.attributes))
            for event in scope.log_records:
                attributes = shared | by_key(event.attributes)
                yield Span(name, "", "", "", 0, event.time_unix_nano, attributes)


def by_key(attributes: list[Attribute] | None) -> dict[str, Raw]:
    return {attribute.key: attribute.value for attribute in attributes or () if attribute.value}
