"""One module per log format. A new format is a `Reader` and a line in `READERS`."""

import re

from ..reader import Reader
from .bedrock_logs import InvocationLogReader
from .claude_code import TranscriptReader
from .codex import RolloutReader
from .langfuse import LangfuseReader
from .litellm import LiteLLMReader
from .otel import SpanReader
from .responses import ResponseReader
from .usage_reports import UsageReportReader

# The first reader that knows a record gets it. ResponseReader takes any shape, so it comes last.
READERS: tuple[type[Reader], ...] = (
    InvocationLogReader,
    LiteLLMReader,
    LangfuseReader,
    SpanReader,
    UsageReportReader,
    RolloutReader,
    TranscriptReader,
    ResponseReader,
)

# Files that lie among logs and are none.
COMPANIONS = re.compile(
    r"[/\\](?:(data[/\\].*_(?:input|output)\.json(?:\.gz)?)"
    r"|(amazon-bedrock-logs-permission-check)|(agent-[\w-]+\.meta\.json|sessions-index\.json))$"
)
COMPANION_KINDS = ("Bedrock body file", "Bedrock permission check", "Claude Code metadata")


def companion_file(source: str) -> str | None:
    """Return what a file is, if its name shows that it holds no records."""
    found = COMPANIONS.search(source)
    return COMPANION_KINDS[found.lastindex - 1] if found and found.lastindex else None
