"""Invented spans, in OTLP JSON."""

from tests.formats.reading import NOON_EPOCH

INSTRUMENTATION = "opentelemetry.instrumentation."


def span(number, attributes, parent=None, start=0, end=9):
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": str((NOON_EPOCH + start) * 10**9),
        "endTimeUnixNano": str((NOON_EPOCH + end) * 10**9),
        "attributes": key_values(attributes),
    }


def key_values(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    return {"stringValue" if isinstance(value, str) else "intValue": str(value)}


def export(*spans, scope=INSTRUMENTATION + "anthropic"):
    resource = {"attributes": key_values({"service.name": "planner"})}
    scoped = {"scope": {"name": scope}, "spans": list(spans)}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scoped]}]}


def gen_ai(prompt, read=None, write=None, output=40, **others):
    attributes = {
        "gen_ai.request.model": "claude-sonnet-5",
        "gen_ai.usage.input_tokens": prompt,
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": write,
        "gen_ai.usage.output_tokens": output,
    }
    attributes |= {f"gen_ai.{name.replace('_', '.')}": value for name, value in others.items()}
    return {key: value for key, value in attributes.items() if value is not None}
