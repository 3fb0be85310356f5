"""A served call as each API answers it."""

from tests.simulation.bodies import TTL_NAMES
from tests.simulation.calls import FIVE_MINUTES, HALF_HOUR, HOUR, TWELVE_HOURS


def claude_message(served, **usage):
    call = served.call
    return {
        "id": f"msg_{call.id}",
        "type": "message",
        "role": "assistant",
        "model": call.model.name,
        "content": [],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": served.uncached,
            "cache_read_input_tokens": served.read,
            "cache_creation_input_tokens": served.written,
            "cache_creation": claude_write_split(served),
            "output_tokens": call.output_tokens,
            **usage,
        },
    }


def claude_write_split(served):
    return {
        "ephemeral_5m_input_tokens": served.writes.get(FIVE_MINUTES, 0),
        "ephemeral_1h_input_tokens": served.writes.get(HOUR, 0),
    }


def claude_stream(served):
    return [
        {
            "type": "message_start",
            "message": claude_message(served, output_tokens=1) | {"stop_reason": None},
        },
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": served.call.output_tokens},
        },
        {"type": "message_stop"},
    ]


def converse_response(served):
    call = served.call
    return {
        "stopReason": "end_turn",
        "usage": {
            "inputTokens": served.uncached,
            "outputTokens": call.output_tokens,
            "totalTokens": call.prompt_tokens + call.output_tokens,
            "cacheReadInputTokens": served.read,
            "cacheWriteInputTokens": served.written,
            "cacheDetails": [
                {"ttl": TTL_NAMES[ttl], "inputTokens": tokens}
                for ttl, tokens in served.writes.items()
            ],
        },
        "metrics": {"latencyMs": round(served.latency * 1000)},
    }


def converse_stream(served):
    metadata = converse_response(served)
    return [
        {"messageStart": {"role": "assistant"}},
        {"messageStop": {"stopReason": metadata.pop("stopReason")}},
        {"metadata": metadata},
    ]


def openai_details(served):
    """Models before GPT-5.6 report no writes."""
    has_writes = served.call.model.mechanism != "automatic"
    return {
        "cached_tokens": served.read,
        **({"cache_write_tokens": served.written} if has_writes else {}),
    }


def chat_completion(served):
    call = served.call
    return {
        "id": f"chatcmpl-{call.id}",
        "object": "chat.completion",
        "created": int(call.at),
        "model": call.model.name,
        "choices": [],
        "usage": {
            "prompt_tokens": call.prompt_tokens,
            "completion_tokens": call.output_tokens,
            "total_tokens": call.prompt_tokens + call.output_tokens,
            "prompt_tokens_details": openai_details(served),
        },
    }


def chat_stream(served):
    last = chat_completion(served) | {"object": "chat.completion.chunk"}
    return [last | {"usage": None}, last]


def openai_response(served):
    call = served.call
    details = openai_details(served)
    if served.writes:
        details["cache_write_tokens_details"] = {
            "ttl_30m_tokens": served.writes.get(HALF_HOUR, 0),
            "ttl_12h_tokens": served.writes.get(TWELVE_HOURS, 0),
        }
    return {
        "id": f"resp_{call.id}",
        "object": "response",
        "created_at": int(call.at),
        "completed_at": int(call.at + served.latency),
        "status": "completed",
        "model": call.model.name,
        "usage": {
            "input_tokens": call.prompt_tokens,
            "input_tokens_details": details,
            "output_tokens": call.output_tokens,
            "total_tokens": call.prompt_tokens + call.output_tokens,
        },
    }


def responses_stream(served):
    return [{"type": "response.completed", "response": openai_response(served)}]
