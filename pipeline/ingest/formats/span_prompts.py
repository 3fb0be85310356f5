"""The request that a span shows: as it was sent, or as the tracer rebuilt it."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from .otlp import Attribute, Named, Span, parsed, plain
from .span_names import Layout, layout_of

MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")

encode = msgspec.json.encode


class Sent(msgspec.Struct, gc=False):
    """What tells a provider's request from a framework's arguments."""

    model: str
    messages: Raw = Raw()
    input: Raw = Raw()
    contents: Raw = Raw()


decode_sent = msgspec.json.Decoder(Sent).decode


def sent_body(attributes: list[Attribute], layout: Layout) -> str | None:
    """Return the request, if the span has it whole, with its cache markers."""
    if "request" not in layout.others:
        return None
    text = as_json(attributes[layout.others["request"]])
    with suppress(msgspec.DecodeError, RecursionError):
        sent = decode_sent(text)
        return text if sent.messages or sent.input or sent.contents else None
    return None


def rebuilt_body(span: Span, layout: Layout) -> str | None:
    """Return a body made of the messages, system prompt and tools that the span lists."""
    attributes = span.attributes or []
    # Past its limit on attributes, the SDK drops some.
    members = {} if span.dropped_attributes_count else numbered_lists(attributes, layout)
    members |= listed_parts(attributes, layout)
    if "messages" not in members:
        members |= from_events(span.events or [])
    if "messages" not in members:
        return None
    if '"providerOptions"' in members["messages"] and "messages" in layout.others:
        members["messages"] = encode(
            unmarked(parsed(attributes[layout.others["messages"]].value))
        ).decode()
    return "{" + ",".join(f'"{name}":{text}' for name, text in members.items()) + "}"


def as_json(attribute: Attribute) -> str:
    text = attribute.value.string_value
    return text if text and text.startswith(("[", "{")) else encode(plain(attribute.value)).decode()


def numbered_lists(attributes: list[Attribute], layout: Layout) -> dict[str, str]:
    lists: dict[bool, dict[int, dict[str, Any]]] = {}
    for is_message, position, name, place in layout.numbered:
        element = lists.setdefault(is_message, {}).setdefault(position, {})
        value = plain(attributes[place].value)
        if not is_message:
            element[name] = value
        elif name.endswith("role"):
            element["role"] = value
        elif not name.endswith(".type"):
            element.setdefault("content", []).append({"type": "text", "text": str(value)})
    return {
        "messages" if is_message else "tools": encode(list(elements.values())).decode()
        for is_message, elements in lists.items()
        if max(elements) == len(elements) - 1
    }


def from_events(events: list[Named]) -> dict[str, str]:
    """Return the prompt of a span that has an event for each message, or for each part of it."""
    members: dict[str, str] = {}
    messages = []
    for event in events:
        attributes = event.attributes or []
        keys = tuple(each.key for each in attributes)
        if (role := MESSAGE_EVENT.fullmatch(event.name)) and "content" in keys:
            content = as_json(attributes[keys.index("content")])
            messages.append(f'{{"role":"{role[1]}","content":{content}}}')
        else:
            members |= listed_parts(attributes, layout_of(keys))
    return members | {"messages": f"[{','.join(messages)}]"} if messages else members


def listed_parts(attributes: list[Attribute], layout: Layout) -> dict[str, str]:
    names = [name for name in ("tools", "system", "messages") if name in layout.others]
    return {name: as_json(attributes[layout.others[name]]) for name in names}


def unmarked(value: Any) -> Any:
    """Leave out the AI SDK's options, where its markers move from turn to turn."""
    if isinstance(value, dict):
        return {key: unmarked(part) for key, part in value.items() if key != "providerOptions"}
    return list(map(unmarked, value)) if isinstance(value, list) else value
