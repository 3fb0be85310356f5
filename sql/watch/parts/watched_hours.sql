-- One row per hour, workload and model, from four weeks before the window to its end.
create or replace view watched_hours as
with usage as (
    select * from earlier_usage
    union all by name
    select * from hourly_usage
)

select
    workload,
    provider,
    model,
    hour,
    local_day(hour) as day,
    sum(requests)::bigint as requests,
    sum(known_requests)::bigint as known_requests,
    sum(write_requests)::bigint as write_requests,
    sum(unpriced_requests)::bigint as unpriced_requests,
    sum(known_prompt_tokens)::double as tokens,
    sum(cache_read_tokens)::double as read_tokens,
    sum(cache_write_tokens)::double as write_tokens,
    -- What the requests with cache fields would have cost without caching.
    sum(no_cache_input_usd * known_prompt_tokens / nullif(prompt_tokens, 0)) as plain_usd,
    sum(write_premium_usd) as write_premium_usd,
    sum(saved_usd) as saved_usd,
    min(first_at) as first_at,
    max(last_at) as last_at
from usage
group by workload, provider, model, hour;
