"""Until `usage_reports` no longer needs it."""

from .formats.stateful import Reader, Skipped

__all__ = ["Reader", "Skipped"]
