-- The name of whoever sends a provider's invoice.
create or replace macro provider_title(provider) as
map { 'anthropic': 'Anthropic', 'openai': 'OpenAI', 'bedrock': 'AWS' }[provider];
