"""Prices and cache rules as tables. Only `rates` and `listings` import genai-prices."""

from .rules import CacheRule, cache_rule, rules_table

__all__ = ["CacheRule", "cache_rule", "rules_table"]
