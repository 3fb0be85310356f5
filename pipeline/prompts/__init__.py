"""Request bodies: fingerprints for the store, and the comparison behind `audit` and `explain`."""

from .body import Body

__all__ = ["Body"]
