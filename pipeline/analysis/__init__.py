"""The views in sql/, on a store."""

from .selection import Selection
from .warehouse import Warehouse, open_warehouse

__all__ = ["Selection", "Warehouse", "open_warehouse"]
