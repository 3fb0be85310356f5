"""A simulated call as a request body of each API."""

from functools import lru_cache
from itertools import groupby
from random import Random

from tests.simulation.calls import TWELVE_HOURS
from tests.simulation.policies import TTLS

# Every block's text holds this word, so that a test can search for leaks.
MARKER_WORD = "quillwort"
WORDS = ["answer", "order", "refund", "customer", "policy", "the", "with", "check", "each", "note"]
BYTES_PER_TOKEN = (2.3, 3.8)
TTL_NAMES = {seconds: name for name, seconds in TTLS.items()}
ROLES = {"user": "user", "tool_result": "user", "assistant": "assistant", "tool_use": "assistant"}


@lru_cache(maxsize=4096)
def filler(name, tokens):
    random = Random(name)
    size = round(tokens * random.uniform(*BYTES_PER_TOKEN))
    sentence = f"Synthetic {MARKER_WORD} {' '.join(random.choices(WORDS, k=6))}. "
    return f"{name}: {(sentence * (size // len(sentence) + 1))[:size]}"


def text(block):
    return block.opening + filler(block.name, block.tokens - block.opening_tokens)


def schema(block):
    properties = [("query", {"type": "string"}), ("limit", {"type": "integer"})]
    return {
        "type": "object",
        "properties": dict(reversed(properties) if block.has_reversed_keys else properties),
    }


def sections(call, render):
    """Return tools, system and messages. `render(block, ttl)` gives a block's list of elements."""
    ttls = {mark.blocks: TTL_NAMES[mark.ttl] for mark in call.marks}
    parts = {"tool": [], "system": []}
    messages = []
    numbered = enumerate(call.blocks, start=1)
    for role, blocks in groupby(numbered, lambda pair: ROLES.get(pair[1].kind, pair[1].kind)):
        content = [part for number, block in blocks for part in render(block, ttls.get(number))]
        if role in parts:
            parts[role] = content
        else:
            messages.append({"role": role, "content": content})
    return parts["tool"], parts["system"], messages


def claude_body(call):
    def render(block, ttl):
        if block.kind == "tool":
            part = {"name": block.name, "description": text(block), "input_schema": schema(block)}
        elif block.kind == "tool_use":
            query = {"query": text(block)}
            part = {"type": "tool_use", "id": block.name, "name": "search", "input": query}
        elif block.kind == "tool_result":
            part = {"type": "tool_result", "tool_use_id": block.name, "content": text(block)}
        else:
            part = {"type": "text", "text": text(block)}
        return [part | ({"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {})]

    tools, system, messages = sections(call, render)
    return {
        "model": call.model.name,
        "max_tokens": 1024,
        **({"tools": tools, "tool_choice": {"type": call.tool_choice}} if tools else {}),
        "system": system,
        "messages": messages,
    }


def converse_body(call):
    def render(block, ttl):
        if block.kind == "tool":
            spec = {"name": block.name, "description": text(block)}
            part = {"toolSpec": spec | {"inputSchema": {"json": schema(block)}}}
        elif block.kind == "tool_use":
            query = {"query": text(block)}
            part = {"toolUse": {"toolUseId": block.name, "name": "search", "input": query}}
        elif block.kind == "tool_result":
            part = {"toolResult": {"toolUseId": block.name, "content": [{"text": text(block)}]}}
        else:
            part = {"text": text(block)}
        return [part, {"cachePoint": {"type": "default", "ttl": ttl}}] if ttl else [part]

    tools, system, messages = sections(call, render)
    tool_config = {"tools": tools, "toolChoice": {call.tool_choice: {}}}
    return {
        **({"toolConfig": tool_config} if tools else {}),
        "system": system,
        "messages": messages,
    }


def function(block):
    return {"name": block.name, "description": text(block), "parameters": schema(block)}


def arguments(block):
    return f'{{"query": "{text(block)}"}}'


def openai_message(call, number, text_type):
    """Return a block as a message of its own. Only marks before the end need to be explicit."""
    block = call.blocks[number - 1]
    part = {"type": text_type, "text": text(block)}
    is_marked = number < len(call.blocks) and any(mark.blocks == number for mark in call.marks)
    if is_marked and call.model.mechanism == "implicit":
        part["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return {"role": "developer" if block.kind == "system" else block.kind, "content": [part]}


def chat_body(call):
    tools, messages = [], []
    for number, block in enumerate(call.blocks, start=1):
        if block.kind == "tool":
            tools.append({"type": "function", "function": function(block)})
        elif block.kind == "tool_use":
            called = {"name": "search", "arguments": arguments(block)}
            tool_call = {"id": block.name, "type": "function", "function": called}
            messages[-1].setdefault("tool_calls", []).append(tool_call)
        elif block.kind == "tool_result":
            messages.append({"role": "tool", "tool_call_id": block.name, "content": text(block)})
        else:
            messages.append(openai_message(call, number, "text"))
    return {"model": call.model.name, **({"tools": tools} if tools else {}), "messages": messages}


def responses_body(call):
    tools, items = [], []
    for number, block in enumerate(call.blocks, start=1):
        if block.kind == "tool":
            tools.append({"type": "function", **function(block)})
        elif block.kind == "tool_use":
            called = {"name": "search", "arguments": arguments(block)}
            items.append({"type": "function_call", "call_id": block.name, **called})
        elif block.kind == "tool_result":
            output = {"call_id": block.name, "output": text(block)}
            items.append({"type": "function_call_output", **output})
        else:
            text_type = "output_text" if block.kind == "assistant" else "input_text"
            items.append(openai_message(call, number, text_type))
    body = {"model": call.model.name, **({"tools": tools} if tools else {}), "input": items}
    if any(mark.ttl == TWELVE_HOURS for mark in call.marks):
        body["prompt_cache_options"] = {"ttl": "12h"}
    return body
