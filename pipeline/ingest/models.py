"""Until `audit` imports these from their new place."""

from .columns.models import endpoint, served

__all__ = ["endpoint", "served"]
