"""Prompt-cache metrics from LLM usage logs."""
