"""Small builders of synthetic request bodies."""

import json
from types import SimpleNamespace

from msgspec.structs import asdict

from cachetally.ingest.columns.hashing import sent_in
from cachetally.prompts.fingerprints import Billed, fingerprint

MARK = {"cache_control": {"type": "ephemeral"}}
MARK_1H = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
POINT = {"cachePoint": {"type": "default"}}


def prose(word, tokens):
    """Return text of four bytes a token."""
    sentence = f"The {word} is here. "
    return (sentence * (4 * tokens // len(sentence) + 1))[: 4 * tokens]


RULES = prose("rulebook", 1500)


def text(words, marker=None):
    return {"type": "text", "text": words} | (marker or {})


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def tool(name, keys=("city", "days")):
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in keys}}
    return {"name": name, "description": f"Looks up {name}.", "input_schema": schema}


def call(number, **arguments):
    return {"type": "tool_use", "id": f"call{number}", "name": "tide", "input": arguments}


def result(number, content="Low at noon."):
    return {"type": "tool_result", "tool_use_id": f"call{number}", "content": content}


def claude(*messages, system=RULES, **members):
    """Return a body whose system prompt, if given as text, is one marked block."""
    return {
        "model": "claude-sonnet-5",
        "system": [text(system, MARK)] if isinstance(system, str) else system,
        "messages": list(messages) or [user(text("When is low tide?"))],
    } | members


def row_of(body, **columns):
    row = Billed(**{"provider": "anthropic", "prompt_tokens": 1000} | columns)
    sent = sent_in(body if isinstance(body, bytes) else json.dumps(body).encode())
    return SimpleNamespace(prompt=sent and fingerprint(sent.body, row), **asdict(row))


def prompt_of(body, **columns):
    return row_of(body, **columns).prompt
