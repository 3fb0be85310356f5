"""What the logs of coding agents have in common: a project, and events between two turns."""

import re
from functools import lru_cache
from typing import ClassVar

from .stateful import Call, Log, Reader

# How many calls stay open to amendment by later lines. Those stand next to them in practice.
HELD_CALLS = 2000
# An agent's log shows what it is within this many bytes.
SIGN_BYTES = 4096
# Subscriptions that pass calls on. Their calls are priced as the model's maker lists them.
PLANS = ("github-copilot", "openai-codex", "google-gemini-cli", "google-antigravity")
# A folder that holds work trees: `shop/.worktrees`, `shop-worktrees` or `~/.codex/worktrees`.
TREES = re.compile(r"(?P<project>.*?)[-_.]*(?:git-?)?work-?trees?|\.?(?:wt|trees)", re.IGNORECASE)
# These keep each project's work trees under their own folder in the user's home.
WORKSPACES = {("conductor", "workspaces"), (".conductor", "workspaces")}
HOME = re.compile(r"(?:[A-Za-z]:)?(?:/(?:home|Users)/[^/]+|/root|/tmp)?")
TOOLS = ("claude", "codex", "cursor", "windsurf", "gemini", "git")


@lru_cache(maxsize=1024)
def project_name(directory: str, branch: str | None = None) -> str:
    """Return the name of the project in a directory. Its git work trees have that name too.

    >>> project_name("/home/dev/shop/.claude/worktrees/fix-cart")
    'shop'
    >>> project_name("/home/dev/shop-fix-cart", "dev/fix-cart")
    'shop'
    """
    steps = re.split(r"[/\\]", directory.rstrip("/\\"))
    for depth, step in enumerate(steps[1:-1], 1):
        trees = TREES.fullmatch(step)
        if not trees and (steps[depth - 1], step) not in WORKSPACES:
            continue
        if trees and (named := (trees["project"] or "").lstrip(".")) and named not in TOOLS:
            return named
        above, below = steps[:depth], steps[depth + 1 :]
        if above[-1].startswith(".") or not trees:
            above.pop()
        if not HOME.fullmatch("/".join(above)):
            return above[-1]
        # Codex puts a random name above the project's, and the others put one below it.
        return below[-1] if steps[depth - 1] == ".codex" else below[0]
    name, is_nested = steps[-1], not HOME.fullmatch("/".join(steps[:-1]))
    topics = [branch.replace("/", "-"), branch.rpartition("/")[2]] if branch else []
    if is_nested and (name.isdecimal() or name in topics):
        return steps[-2]
    for topic in topics:
        if name.endswith((f"-{topic}", f".{topic}", f"_{topic}")):
            return name[: -len(topic) - 1].rstrip("-") or name
    return name or directory


@lru_cache(maxsize=1024)
def with_event(events: str, event: str) -> str:
    """Add words to a value of `preceded_by`."""
    return ",".join(sorted({*events.split(","), *event.split(",")} - {""}))


class AgentReader(Reader):
    """Holds each call back for a while, since an agent may log it again with final counts."""

    name: ClassVar[str]

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.held: list[Call] = []

    def hold(self, call: Call, events: str | None) -> None:
        """Take a call, with what the log showed since the turn before."""
        log, held = self.log, self.held
        call.line, call.record, call.preceded_by = call.line or log.line, log.record, events
        call.format, call.layer = self.name, "agent"
        if events and "compact" in events.split(","):
            call.is_after_compaction = True
        if call.provider in PLANS:
            call.provider, call.gateway = None, call.provider
        held.append(call)
        if len(held) > 2 * HELD_CALLS:
            log.calls += held[:HELD_CALLS]
            del held[:HELD_CALLS]

    def finish(self) -> None:
        self.log.calls += self.held
        self.held = []
