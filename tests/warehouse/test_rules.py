import pytest

from cachetally.config import Config
from cachetally.prices import cache_rule, rules_table


@pytest.mark.parametrize(
    ("provider", "model", "mechanism", "min_tokens", "ttl_choices"),
    [
        ("anthropic", "claude-sonnet-5", "marked", 1024, [300, 3600]),
        ("anthropic", "claude-sonnet-5-5", "marked", 512, [300, 3600]),
        ("anthropic", "claude-opus-4-20250514", "marked", 1024, [300, 3600]),
        ("anthropic", "claude-opus-4-7", "marked", 2048, [300, 3600]),
        ("bedrock", "claude-opus-4-7", "marked", 4096, [300, 3600]),
        ("anthropic", "claude-haiku-4-5-20251001", "marked", 4096, [300, 3600]),
        ("openrouter", "claude-haiku-4.5", "marked", 4096, [300, 3600]),
        ("bedrock", "claude-3-5-haiku-20241022", "marked", 2048, [300]),
        ("bedrock", "claude-3-7-sonnet-20250219", "marked", 1024, [300]),
        ("openai", "gpt-5.6-terra", "implicit", 1024, [1800, 43200]),
        ("openai", "gpt-6.2-sol", "implicit", 1024, [1800, 43200]),
        ("bedrock", "gpt-5.6-terra", "implicit", 1024, [1800]),
        ("openai", "gpt-5.5", "automatic", 1024, [1800]),
        ("openai", "gpt-5-2025-08-07", "automatic", 1024, [1800]),
        ("azure", "o3-mini", "automatic", 1024, [1800]),
        ("openai", "gpt-3.5-turbo", "none", 0, []),
        ("groq", "llama-3.3-70b", "unknown", 0, []),
        (None, None, "unknown", 0, []),
    ],
)
def test_rules(provider, model, mechanism, min_tokens, ttl_choices):
    rule = cache_rule(provider, model)
    assert (rule.mechanism, rule.min_tokens, rule.ttl_choices) == (
        mechanism,
        min_tokens,
        ttl_choices,
    )


def test_only_older_openai_models_round_their_reads():
    models = ("gpt-4o", "gpt-5.4-mini", "gpt-5.6-sol")
    assert [cache_rule("openai", model).step_tokens for model in models] == [128, 128, 1]


def test_a_mapped_model_shares_the_row_of_its_target():
    config = Config(models={"Prod-Alias": "claude-opus-4-6"})
    (rule,) = rules_table([("bedrock", "prod-alias"), ("bedrock", "claude-opus-4-6")], config)
    assert (rule.model, rule.min_tokens) == ("claude-opus-4-6", 4096)
