-- One row per hour, workload and model of the window.
create or replace view window_hours as
select
    workload,
    provider,
    model,
    hour,
    sum(columns('^(known_|write_|unpriced_)?requests$'))::bigint,
    sum(known_prompt_tokens)::double as tokens,
    sum(cache_read_tokens)::double as read_tokens,
    sum(cache_write_tokens)::double as write_tokens,
    sum(write_1h_tokens + write_12h_tokens)::double as long_write_tokens,
    -- What the requests with cache fields would have cost without caching.
    sum(no_cache_input_usd * known_prompt_tokens / nullif(prompt_tokens, 0)) as plain_usd,
    sum(columns('^(write_premium|saved|doubtful|total)_usd$')),
    min(first_at) as first_at,
    max(last_at) as last_at
from hourly_usage
where requests > 0
group by workload, provider, model, hour;
