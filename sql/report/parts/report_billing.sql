-- One row per workload: how it is billed, and the hit rate at which its reads repay the premium on
-- its writes. Input that never goes through the cache does not count against it.
create or replace view report_billing as
with written as (
    select
        workload,
        provider,
        model,
        sum(known_prompt_tokens) as known_prompt_tokens,
        sum(cache_read_tokens + cache_write_tokens) as cached_tokens,
        -- The premium as a multiple of the input price, at the mix of TTLs that was written.
        sum(write_premium_usd) / nullif(sum(write_usd - write_premium_usd), 0) as premium
    from hourly_usage
    group by all
),

read_prices as (
    select
        provider,
        model,
        min(read_multiple) as read_multiple
    from break_even
    group by all
)

select
    written.workload,
    coalesce(any_value(workload_settings.billing), 'api') as billing,
    sum(written.cached_tokens * written.premium / (written.premium + 1 - read_prices.read_multiple))
    / nullif(sum(written.known_prompt_tokens), 0) as break_even_hit_rate
from written
left join read_prices using (provider, model)
left join workload_settings using (workload)
group by written.workload;
