"""The views in sql/, on a store."""

from .warehouse import Warehouse, open_warehouse

__all__ = ["Warehouse", "open_warehouse"]
