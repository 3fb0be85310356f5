"""The formats whose records depend on one another. A new one is a `Reader` and a line here."""

from .agents import GEMINI_CLI, OPENCODE, PI
from .claude_code import TranscriptReader
from .codex import RolloutReader
from .event_streams import StreamReader
from .nested import TrajectoryReader
from .otel import SpanReader
from .stateful import Reader

READERS: tuple[type[Reader], ...] = (
    SpanReader,
    RolloutReader,
    *(agent.reader() for agent in (PI, GEMINI_CLI, OPENCODE)),
    TranscriptReader,
    StreamReader,
    TrajectoryReader,
)
