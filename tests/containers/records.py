"""Invented records of every format."""

import json

NOON = 1_793_880_000  # 2026-11-05T12:00:00Z


def iso(seconds):
    return f"2026-11-05T12:{int(seconds) // 60:02}:{seconds % 60:06.3f}Z"


def message(number, **usage):
    return {
        "id": f"msg_{number:024}",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-5",
        "content": [{"type": "text", "text": 'a "brace" }], a comma; é 😀 \\ and\na line'}],
        "usage": {
            "input_tokens": 10 + number,
            "cache_read_input_tokens": 2000,
            "cache_creation_input_tokens": 300,
            "output_tokens": 40,
        }
        | usage,
    }


def wrapped(number):
    return {"timestamp": iso(number), "workload": "café", "response": message(number)}


def chat(number):
    return {
        "id": f"chatcmpl-{number:024}",
        "object": "chat.completion",
        "created": NOON + number,
        "model": "gpt-5.6-terra",
        "choices": [],
        "usage": {
            "prompt_tokens": 2310 + number,
            "completion_tokens": 40,
            "prompt_tokens_details": {"cached_tokens": 2000, "cache_write_tokens": 300},
        },
    }


def invocation(number):
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": iso(number),
        "accountId": "000011112222",
        "region": "eu-west-1",
        "requestId": f"{number:08}-aaaa-bbbb-cccc-dddddddddddd",
        "operation": "Converse",
        "modelId": "eu.anthropic.claude-sonnet-5",
        "input": {
            "inputTokenCount": 10 + number,
            "cacheReadInputTokenCount": 2000,
            "cacheWriteInputTokenCount": 300,
        },
        "output": {"outputTokenCount": 40},
    }


def spend_log(number):
    usage = {"cache_read_input_tokens": 2000, "cache_creation_input_tokens": 300}
    return {
        "request_id": f"chatcmpl-{number:024}",
        "call_type": "acompletion",
        "spend": 0.0125,
        "prompt_tokens": 2310 + number,
        "completion_tokens": 40,
        "startTime": iso(number),
        "endTime": iso(number + 2),
        "model": "claude-sonnet-5",
        "model_group": "search",
        "custom_llm_provider": "anthropic",
        "cache_hit": "False",
        "metadata": {"usage_object": usage},
    }


def transcript(number):
    return {
        "type": "assistant",
        "timestamp": iso(number),
        "sessionId": "session-1",
        "requestId": f"req_{number:024}",
        "message": message(number),
    }


def rollout_line(kind, seconds, /, **payload):
    return {"timestamp": iso(seconds), "type": kind, "payload": payload}


def rollout_record(number):
    usage = {
        "input_tokens": 2310 + number,
        "cached_input_tokens": 2000,
        "cache_write_input_tokens": 300,
        "output_tokens": 40,
    }
    return rollout_line("token_usage_record", number, response_id=f"resp_{number:024}", usage=usage)


def span(number, attributes, parent=None, start=0, end=9):
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": str((NOON + start) * 10**9),
        "endTimeUnixNano": str((NOON + end) * 10**9),
        "attributes": key_values(attributes),
    }


def key_values(attributes):
    return [
        {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
        for key, value in attributes.items()
    ]


def export(*spans, scope="opentelemetry.instrumentation.anthropic"):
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


def trace(number):
    return export(span(number + 1, gen_ai(2310 + number, 2000, 300), start=number, end=number + 2))


# Record n of each starts n seconds after noon: 10 + n uncached, 2000 read, 300 written, 40 out.
FORMATS = [wrapped, chat, invocation, spend_log, transcript, rollout_record, trace]


def expected(count):
    return [((NOON + number) * 10**6, 10 + number, 2000, 300, 40) for number in range(count)]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def counts(row):
    return row.uncached_tokens, row.cache_read_tokens, row.cache_write_tokens, row.output_tokens
