"""The failure that users are meant to see."""


class CachetallyError(Exception):
    """A failure with a message that names the cause and, where there is one, the fix."""
