"""OpenTelemetry GenAI spans and Claude Code's telemetry, in OTLP JSON."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from ...schema import Request
from ..reader import Reader, Skipped, Unreadable
from .otlp import Export, LogsExport, Span, TempoExport, TracesExport, spans_of
from .span_attributes import NO_COUNTS, is_tool, span_row

# How many spans are remembered for their relatives in later exports.
REMEMBERED = 20_000
INPUT_COUNTS = ("prompt_tokens", "uncached_tokens", "cache_read_tokens", "cache_write_tokens")
RESTATED = "span that restates the usage of others"

SpanKey = tuple[str, str]


class Call(NamedTuple):
    span: Span
    row: Request


class SpanReader(Reader):
    """Counts the innermost span with usage: one around it is a roll-up or a second tracer."""

    name = "otel"
    layer = "trace"
    shapes = (TracesExport, TempoExport, LogsExport)
    context = (b'"spanId"', 200)

    def begin(self) -> None:
        self.parents: dict[SpanKey, str] = {}
        # For a span, a call that was made inside it.
        self.inner: dict[SpanKey, Call] = {}
        self.counted: dict[SpanKey, Call] = {}
        self.by_counts: dict[tuple[int, int | None], Call] = {}

    def read(self, record: Export) -> None:
        spans = list(spans_of(record))
        if not spans:
            raise Skipped(NO_COUNTS)
        self.log.outcome.records += len(spans) - 1
        # A call that a tool makes is no part of the model call that asked for the tool.
        self.parents.update({key(span): span.parent_span_id for span in spans if not is_tool(span)})
        calls = list(self.calls(spans))
        for call in calls:
            self.mark_ancestors(call)
        # Those with nothing inside come first, so that the others can complete them.
        for call in sorted(calls, key=lambda call: key(call.span) in self.inner):
            if first := self.inner.get(key(call.span)) or self.twin(call):
                self.restate(first, call.row)
            else:
                self.add(call.row)
                self.counted[key(call.span)] = self.by_counts[counts(call.row)] = call
        for memory in (self.parents, self.inner, self.counted, self.by_counts):
            if len(memory) > 2 * REMEMBERED:
                for old in list(memory)[:-REMEMBERED]:
                    del memory[old]  # type: ignore[arg-type]

    def calls(self, spans: list[Span]) -> Iterator[Call]:
        for span in spans:
            try:
                # Attributes point into their export, which remembering them would keep in memory.
                yield Call(span._replace(attributes={}), span_row(span))
                continue
            except Skipped as skipped:
                self.log.skip(str(skipped))
            except Unreadable as unreadable:
                self.log.reject(str(unreadable))
            # It may stand between a call in an earlier export and a roll-up in this one.
            if inner := self.inner.get(key(span)):
                self.mark_ancestors(inner)

    def mark_ancestors(self, call: Call) -> None:
        trace, span_id = key(call.span)
        seen = {span_id}
        while (span_id := self.parents.get((trace, span_id), "")) and span_id not in seen:
            seen.add(span_id)
            self.inner.setdefault((trace, span_id), call)
            if outer := self.counted.pop((trace, span_id), None):
                self.withdraw(outer.row, call.row)

    def withdraw(self, outer: Request, inner: Request) -> None:
        """Take back a roll-up that came before its parts. Tracers write it after them."""
        rows = self.log.rows
        for index in reversed(range(len(rows))):
            if rows[index] is outer:
                del rows[index]
                self.by_counts.pop(counts(outer), None)
                self.log.skip(RESTATED)
                return
        if counts(outer) == counts(inner):
            inner.request_id = outer.request_id

    def twin(self, call: Call) -> Call | None:
        """Return the same call as another tracer saw it, where neither span is under the other."""
        first = self.by_counts.get(counts(call.row))
        if first is None or first.span.scope == call.span.scope:
            return None
        one, other = first.span, call.span
        is_nested_in_time = (one.start - other.start) * (one.end - other.end) <= 0
        return first if one.start and other.start and is_nested_in_time else None

    def restate(self, first: Call, outer: Request) -> None:
        """Count a span as a copy. It may know the cache counts that the first tracer missed."""
        row = first.row
        is_same_call = row.output_tokens == outer.output_tokens
        if is_same_call and row.cache_read_tokens is None and outer.cache_read_tokens is not None:
            known = {name: getattr(outer, name) for name in INPUT_COUNTS}
            self.log.amend(row, msgspec.structs.replace(row, **known))
        else:
            self.log.skip(RESTATED)


def key(span: Span) -> SpanKey:
    return span.trace_id, span.span_id


def counts(row: Request) -> tuple[int, int | None]:
    return row.prompt_tokens, row.output_tokens
