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
BODY_FOLDER = re.compile(r"[/\\]data[/\\]")
AGENT_METADATA = re.compile(r"[/\\](?:agent-[\w-]+\.meta|sessions-index)\.json$")


def companion_file(source: str) -> str | None:
    """Return what a file is, if its name shows that it lies among logs and holds no records."""
    if source.endswith(("_input.json.gz", "_output.json.gz", "_input.json", "_output.json")):
        return "Bedrock body file" if BODY_FOLDER.search(source) else None
    if source.endswith("amazon-bedrock-logs-permission-check"):
        return "Bedrock permission check"
    if source.endswith((".meta.json", "sessions-index.json")) and AGENT_METADATA.search(source):
        return "Claude Code metadata"
    return None
