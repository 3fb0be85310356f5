"""The formats whose records depend on one another. A new one is a `Reader` and a line here."""

from .claude_code import TranscriptReader
from .codex import RolloutReader
from .event_streams import StreamReader
from .gemini_cli import GeminiCliReader
from .nested import TrajectoryReader
from .opencode import OpencodeReader
from .otel import SpanReader
from .pi import PiReader
from .stateful import Reader

READERS: tuple[type[Reader], ...] = (
    SpanReader,
    RolloutReader,
    PiReader,
    GeminiCliReader,
    OpencodeReader,
    TranscriptReader,
    StreamReader,
    TrajectoryReader,
)
