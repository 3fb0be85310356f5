-- The name of whoever sends a provider's invoice.
create or replace macro provider_title(provider) as
case provider when 'anthropic' then 'Anthropic' when 'openai' then 'OpenAI' else 'AWS' end;
