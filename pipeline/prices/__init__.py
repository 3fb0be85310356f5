"""Rates and cache rules, as tables."""
