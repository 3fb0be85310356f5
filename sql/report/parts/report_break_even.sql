-- One row per workload that writes to the cache: the share of its prompt tokens that it must read
-- to repay the premium. That is each TTL's break-even, applied to the tokens that go through the
-- cache, so that input which is never cached does not count against the workload.
create or replace view report_break_even as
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
    sum(written.cached_tokens * written.premium / (written.premium + 1 - read_prices.read_multiple))
    / nullif(sum(written.known_prompt_tokens), 0) as break_even_hit_rate
from written
left join read_prices using (provider, model)
group by written.workload;
