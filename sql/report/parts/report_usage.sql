-- One row per day and workload: the sums behind the report's totals.
create or replace view report_usage as
with used as (
    select
        day,
        workload,
        sum(requests) as requests,
        sum(known_requests) as known_requests,
        sum(unpriced_requests) as unpriced_requests,
        sum(prompt_tokens) as prompt_tokens,
        sum(known_prompt_tokens) as known_prompt_tokens,
        sum(unpriced_tokens) as unpriced_tokens,
        sum(uncached_tokens) as uncached_tokens,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(cache_write_tokens) as cache_write_tokens,
        sum(output_tokens) as output_tokens,
        sum(uncached_usd) as uncached_usd,
        sum(read_usd) as read_usd,
        sum(write_usd) as write_usd,
        sum(input_usd) as input_usd,
        sum(output_usd) as output_usd,
        sum(total_usd) as total_usd,
        sum(no_cache_input_usd) as no_cache_input_usd,
        sum(write_premium_usd) as write_premium_usd,
        sum(unlogged_write_usd) as unlogged_write_usd,
        sum(saved_usd) as saved_usd
    from hourly_usage
    group by all
),

lost as (
    select
        day,
        workload,
        sum(lost_usd) as lost_usd,
        sum(inferred_lost_usd) as inferred_lost_usd
    from report_losses
    group by all
)

select
    used.*,
    -- No misses means no loss only where times, prices and cache counts could have shown some.
    coalesce(lost.lost_usd, if(used.day is null or used.saved_usd is null, null, 0)) as lost_usd,
    lost.inferred_lost_usd
from used
left join lost on used.day = lost.day and used.workload = lost.workload;
