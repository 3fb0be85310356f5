-- The logs' sums for the hours that reports cover, in the shape of a report's lines.
create or replace view logged_usage as
with sums as (
    select
        billed_days.day,
        costs.provider,
        costs.model,
        costs.geo,
        costs.tier,
        costs.prompt_tokens > long_prompt_tokens() as is_long,
        costs.cache_read_tokens is null as is_unstated,
        max(costs.prompt_tokens) as longest,
        coalesce(sum(costs.write_1h_tokens), 0) as hour_writes,
        coalesce(sum(costs.write_12h_tokens), 0) as day_writes,
        [
            sum(costs.uncached_tokens),
            sum(costs.cache_read_tokens),
            sum(costs.cache_write_tokens) - hour_writes - day_writes,
            hour_writes,
            day_writes,
            sum(costs.output_tokens)
        ] as counts,
        -- Only a class's dollars are compared, so those of all writes can stand under the first.
        [
            sum(costs.uncached_usd),
            sum(costs.read_usd),
            sum(costs.write_usd),
            null,
            null,
            sum(costs.output_usd),
            sum(costs.search_usd)
        ] as dollars
    from costs
    inner join billed_days
        on
            costs.provider = billed_days.provider
            and costs.started_at::date = billed_days.day
            and costs.started_at >= billed_days.since
            and costs.started_at < billed_days.until
    anti join workload_settings
        on costs.workload = workload_settings.workload and workload_settings.billing != 'api'
    where costs.tier is distinct from 'unbilled'
    group by
        billed_days.day, costs.provider, costs.model, costs.geo, costs.tier, is_long, is_unstated
)

select
    day,
    provider,
    model,
    geo,
    tier,
    is_unstated,
    longest as prompt_tokens,
    unnest(['uncached', 'read', 'write_5m', 'write_1h', 'write_12h', 'output', 'search']) as kind,
    unnest(counts)::bigint as tokens,
    unnest(dollars) as usd
from sums;
