"""Served calls as the records of each log format."""

import csv
import io
import json
from datetime import UTC, datetime

from tests.simulation import bodies, responses

ACCOUNT = "000000000000"
REGION = "us-east-1"
# How much an application logs: the counts alone, also its own ids, or the request body instead.
DETAILS = ("bodies", "ids", "counts")
APIS = {
    "claude": (bodies.claude_body, responses.claude_message),
    "claude stream": (bodies.claude_body, responses.claude_stream),
    "converse": (bodies.converse_body, responses.converse_response),
    "converse-stream": (bodies.converse_body, responses.converse_stream),
    "invoke": (bodies.claude_body, responses.claude_message),
    "chat": (bodies.chat_body, responses.chat_completion),
    "chat stream": (bodies.chat_body, responses.chat_stream),
    "responses": (bodies.responses_body, responses.openai_response),
    "responses stream": (bodies.responses_body, responses.responses_stream),
}


def iso(seconds, timespec="milliseconds"):
    # Half a millisecond keeps a float just under its value from being cut to the one before.
    moment = datetime.fromtimestamp(seconds + 0.0005, UTC)
    return moment.isoformat(timespec=timespec).replace("+00:00", "Z")


def json_lines(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def bedrock_id(model):
    return f"global.anthropic.{model.name}"


def usual_api(model):
    if model.provider == "openai":
        return "responses" if model.mechanism == "implicit" else "chat"
    return "converse" if model.provider == "bedrock" else "claude"


def wrapped(served, detail="ids", api=None):
    """An application's own log: the response in a wrapper, under the call's id."""
    call = served.call
    api = api or usual_api(call.model)
    body, response = APIS[api]
    record = {
        "timestamp": iso(call.at),
        "request_id": call.id,
        "workload": call.workload,
        "team": call.team,
        "deployment": call.deployment,
        "latency_ms": round(served.latency * 1000),
        "ttft_ms": round(served.ttft * 1000),
    }
    if call.model.provider == "bedrock":
        host = f"https://bedrock-runtime.{REGION}.amazonaws.com"
        record["url"] = f"{host}/model/{bedrock_id(call.model)}/{api}"
    if detail != "counts":
        record["session_id"] = call.session
    if detail == "ids" and call.prefix:
        record |= {"prefix_id": call.prefix, "prefix_tokens": call.tokens_in(len(call.blocks) - 1)}
    if detail == "bodies":
        record["request"] = body(call)
    record["response"] = response(served)
    return {key: value for key, value in record.items() if value is not None}


def without_cache_fields(served):
    """A flat, home-made record that keeps only the totals."""
    call = served.call
    return {
        "timestamp": iso(call.at),
        "app": call.workload,
        "model": call.model.name,
        "usage": {"input_tokens": call.prompt_tokens, "output_tokens": call.output_tokens},
    }


def claude_batch_result(served):
    message = responses.claude_message(served, service_tier="batch")
    return {"custom_id": served.call.id, "result": {"type": "succeeded", "message": message}}


def openai_batch_output(served):
    call_id = served.call.id
    response = {
        "status_code": 200,
        "request_id": call_id,
        "body": responses.chat_completion(served),
    }
    return {"id": f"batch_req_{call_id}", "custom_id": call_id, "response": response, "error": None}


def bedrock_invocation(served, detail="counts"):
    call = served.call
    body = {"inputBodyJson": bodies.converse_body(call)} if detail == "bodies" else {}
    return {
        "schemaType": "ModelInvocationLog",
        "schemaVersion": "1.0",
        "timestamp": iso(call.at, "seconds"),
        "accountId": ACCOUNT,
        "identity": {"arn": f"arn:aws:sts::{ACCOUNT}:assumed-role/{call.workload}/worker"},
        "region": REGION,
        "inferenceRegion": call.deployment or REGION,
        "requestId": call.id,
        "operation": "Converse",
        "modelId": bedrock_id(call.model),
        "input": {
            "inputTokenCount": served.uncached,
            "cacheReadInputTokenCount": served.read,
            "cacheWriteInputTokenCount": served.written,
            **body,
        },
        "output": {
            "outputTokenCount": call.output_tokens,
            "outputBodyJson": responses.converse_response(served),
        },
    }


def litellm_fields(served):
    """What LiteLLM's payload and its spend table share, for a Claude model."""
    call = served.call
    is_bedrock = call.model.provider == "bedrock"
    usage = {
        "cache_read_input_tokens": served.read,
        "cache_creation_input_tokens": served.written,
        "prompt_tokens_details": {
            "cached_tokens": served.read,
            "cache_creation_token_details": responses.claude_write_split(served),
        },
    }
    return {
        "call_type": "acompletion",
        "status": "success",
        "model": f"bedrock/{bedrock_id(call.model)}" if is_bedrock else call.model.name,
        "custom_llm_provider": call.model.provider,
        "model_group": call.workload,
        "model_id": call.deployment or "primary",
        "session_id": call.session or "",
        "prompt_tokens": call.prompt_tokens,
        "completion_tokens": call.output_tokens,
        "total_tokens": call.prompt_tokens + call.output_tokens,
        "metadata": {
            "user_api_key_alias": call.workload,
            "user_api_key_team_alias": call.team,
            "usage_object": usage,
        },
    }


def litellm_times(served):
    at = served.call.at
    return {
        "startTime": at,
        "completionStartTime": at + served.ttft,
        "endTime": at + served.latency,
    }


def litellm_payload(served):
    return {
        "id": served.call.id,
        **{name: round(at, 3) for name, at in litellm_times(served).items()},
        "cache_hit": None,
        "response_cost": round(served.input_usd + served.output_usd, 6),
        **litellm_fields(served),
    }


def litellm_spend_csv(traffic):
    rows = [
        {
            "request_id": served.call.id,
            **{name: iso(at)[:-1].replace("T", " ") for name, at in litellm_times(served).items()},
            "cache_hit": "None",
            "spend": round(served.input_usd + served.output_usd, 6),
            **litellm_fields(served),
        }
        for served in traffic
    ]
    table = io.StringIO()
    writer = csv.DictWriter(table, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {"metadata": json.dumps(row["metadata"])} for row in rows)
    return table.getvalue()


def claude_code_transcript(traffic):
    """Yield the lines of one session or subagent: the user's at the start, then the answer's."""
    for served in traffic:
        call = served.call
        line = {
            "sessionId": call.session,
            "isSidechain": call.agent is not None,
            **({"agentId": call.agent} if call.agent else {}),
            "cwd": f"/srv/{call.workload}",
            "version": "2.1.358",
        }
        if call.is_after_compaction:
            boundary = {"subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}}
            yield {"type": "system", "timestamp": iso(call.at), **boundary, **line}
        yield {
            "type": "user",
            "timestamp": iso(call.at),
            "uuid": f"u-{call.id}",
            **line,
            "message": {"role": "user", "content": "Synthetic."},
        }
        yield {
            "type": "assistant",
            "timestamp": iso(call.at + served.latency),
            "uuid": f"a-{call.id}",
            "parentUuid": f"u-{call.id}",
            **line,
            "requestId": f"req_{call.id}",
            "message": responses.claude_message(served),
        }


def codex_rollout(traffic):
    """Yield the lines of one session, which report each response in both of Codex's forms."""
    first = traffic[0].call

    def line(at, kind, **payload):
        return {"timestamp": iso(at), "type": kind, "payload": payload}

    folder = f"/srv/{first.workload}"
    yield line(first.at, "session_meta", id=first.session, cli_version="0.160.0", cwd=folder)
    yield line(first.at, "turn_context", model=first.model.name, cwd=folder)
    totals = {}
    for served in traffic:
        call, end = served.call, served.call.at + served.latency
        usage = {
            "input_tokens": call.prompt_tokens,
            "cached_input_tokens": served.read,
            "cache_write_input_tokens": served.written,
            "output_tokens": call.output_tokens,
            "total_tokens": call.prompt_tokens + call.output_tokens,
        }
        totals = {name: totals.get(name, 0) + tokens for name, tokens in usage.items()}
        ids = {"thread_id": call.session, "response_id": f"resp_{call.id}"}
        yield line(end, "token_usage_record", **ids, usage=usage)
        info = {"last_token_usage": usage, "total_token_usage": totals}
        yield line(end, "event_msg", type="token_count", info=info)


def otlp_export(traffic):
    """One export with a span per call, whose input count includes the cache."""

    def attributes(values):
        return [
            {
                "key": key,
                "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)},
            }
            for key, value in values.items()
            if value is not None
        ]

    def span(served):
        call, start_ms = served.call, round(served.call.at * 1000)
        return {
            "traceId": f"{start_ms:032x}",
            "spanId": f"{start_ms:016x}",
            "name": f"chat {call.model.name}",
            "startTimeUnixNano": f"{start_ms}000000",
            "endTimeUnixNano": f"{start_ms + round(served.latency * 1000)}000000",
            "attributes": attributes(
                {
                    "gen_ai.operation.name": "chat",
                    "gen_ai.provider.name": call.model.provider,
                    "gen_ai.response.model": call.model.name,
                    "gen_ai.response.id": f"msg_{call.id}",
                    "gen_ai.conversation.id": call.session,
                    "gen_ai.usage.input_tokens": call.prompt_tokens,
                    "gen_ai.usage.cache_read.input_tokens": served.read,
                    "gen_ai.usage.cache_write.input_tokens": served.written,
                    "gen_ai.usage.output_tokens": call.output_tokens,
                }
            ),
        }

    scope = {"name": "opentelemetry.instrumentation.anthropic"}
    resource = {"attributes": attributes({"service.name": traffic[0].call.workload})}
    spans = [{"scope": scope, "spans": [span(served) for served in traffic]}]
    return {"resourceSpans": [{"resource": resource, "scopeSpans": spans}]}
