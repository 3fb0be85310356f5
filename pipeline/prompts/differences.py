"""Every difference between a request and an earlier one that it could have matched."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest
from operator import eq
from typing import Any

from .blocks import MESSAGES, SYSTEM, TOOLS, Block, decode, encode
from .excerpts import Difference, changes, excerpt
from .outline import Outline

EDIT_KINDS = {TOOLS: "tools", SYSTEM: "system", MESSAGES: "history"}
ABSENT = "(absent)"


def differences(earlier: Outline, later: Outline) -> list[Difference]:
    """Return the differences in prompt order. Turns added at the end are none."""
    was, now = earlier.blocks, later.blocks
    tools, head = later.tool_blocks, later.head_blocks
    return [
        *setting_differences({"model": earlier.rule.model}, {"model": later.rule.model}, 0),
        *tool_differences(was[: earlier.tool_blocks], now[:tools]),
        *setting_differences(earlier.system_settings, later.system_settings, tools),
        *block_differences(
            was[earlier.tool_blocks : earlier.head_blocks], now[tools:head], tools, SYSTEM
        ),
        *setting_differences(earlier.message_settings, later.message_settings, head),
        *block_differences(was[earlier.head_blocks :], now[head:], head, MESSAGES),
    ]


def setting_differences(
    before: dict[str, Any], after: dict[str, Any], index: int
) -> Iterator[Difference]:
    for name in before | after:
        if before.get(name) != after.get(name):
            was, now = (
                excerpt(encode(settings[name])) if name in settings else ABSENT
                for settings in (before, after)
            )
            kind = "model" if name == "model" else "settings"
            yield Difference(kind, name, None, was, now, index=index)


def tool_differences(before: list[Block], after: list[Block]) -> Iterator[Difference]:
    """Match tools by name, so that a new order is one difference and hides no other."""
    was = {block.name: block for block in before}
    now = {block.name: block for block in after}
    if len(was) < len(before) or len(now) < len(after):
        yield from block_differences(before, after, 0, TOOLS)
        return
    found = []
    if list(was) != list(now):
        moved = shared_start(list(was), list(now))
        kind = "tool_order" if was.keys() == now.keys() else "tools"
        path = (after[moved:] or before[moved:])[0].path
        old, new = (excerpt(", ".join([*tools][moved:]).encode()) or ABSENT for tools in (was, now))
        found.append(Difference(kind, path, None, old, new, index=moved))
    for index, (name, block) in enumerate(now.items()):
        if name in was:
            found += compare_blocks(was[name], block, index, TOOLS)
    yield from sorted(found, key=lambda difference: difference.index)


def block_differences(
    before: list[Block], after: list[Block], first_index: int, section: str
) -> Iterator[Difference]:
    was, now = [block.digest for block in before], [block.digest for block in after]
    shared = shared_start(was, now)
    before, after = before[shared:], after[shared:]
    matcher = SequenceMatcher(None, was[shared:], now[shared:], autojunk=False)
    for operation, old_start, old_end, start, end in matcher.get_opcodes():
        if operation == "equal":
            continue
        is_at_end = section == MESSAGES and old_end == len(before) and end == len(after)
        pairs = zip_longest(before[old_start:old_end], after[start:end])
        for index, (old, new) in enumerate(pairs, start):
            if is_at_end and not (old and new):
                return
            yield from compare_blocks(old, new, first_index + shared + min(index, end), section)


def compare_blocks(
    before: Block | None, after: Block | None, index: int, section: str
) -> Iterator[Difference]:
    if before and after and before.digest == after.digest:
        return
    if before and after and before.content != after.content:
        found = list(changes(value_of(before), value_of(after), after.path))
    else:
        path = next(block.path for block in (after, before) if block)
        found = [Difference("edit", path, None, summary(before), summary(after))]
    for change in found:
        change.kind = EDIT_KINDS[section] if change.kind == "edit" else change.kind
        change.index = index
        yield change


def value_of(block: Block) -> Any:
    """Return a block's text if it has nothing else, as the logger may have written just that."""
    value = decode(block.content)
    return value["text"] if value.keys() == {"text"} else value


def summary(block: Block | None) -> str:
    if block is None:
        return ABSENT
    value = value_of(block)
    return f"{block.role}: {excerpt(value.encode() if isinstance(value, str) else block.content)}"


def shared_start(first: list[Any], second: list[Any]) -> int:
    """Return how many items two lists share at their start."""
    return sum(takewhile(bool, map(eq, first, second)))
