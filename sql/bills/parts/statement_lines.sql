-- One row per team, workload, provider and model: its part of the bill, before rounding. What a
-- provider billed and the logs lack is a row of its own.
create or replace view statement_lines as
with price_shares as (
    select
        day,
        provider,
        model,
        sum(computed_usd + missing_traffic_usd) as expected_usd,
        -- Where nothing was billed, the two cancel but for the dust of floats.
        if(expected_usd >= rounding_usd(), sum(price_difference_usd) / expected_usd, 0) as share
    from bill_rows
    where is_priced and is_tokens
    group by all
),

logged as (
    select
        coalesce(usage.team, sentence('statement.no_team')) as team,
        usage.workload,
        usage.provider,
        usage.model,
        sum(usage.requests) as requests,
        sum(usage.unpriced_requests) as unpriced_requests,
        sum(usage.prompt_tokens) as prompt_tokens,
        sum(usage.cache_read_tokens) as cache_read_tokens,
        sum(usage.output_tokens) as output_tokens,
        sum(usage.saved_usd) as saved_usd,
        -- A subscription or provisioned capacity is not billed by the token.
        coalesce(sum(usage.total_usd) filter (where workload_settings.billing = 'api'), 0) as usd,
        coalesce(
            sum(usage.total_usd * price_shares.share)
            filter (where workload_settings.billing = 'api'),
            0
        ) as adjustment
    from hourly_usage as usage
    inner join workload_settings using (workload)
    left join bill_models
        on usage.provider = bill_models.provider and usage.model = bill_models.model
    left join price_shares
        on
            usage.hour::date = price_shares.day
            and usage.provider = price_shares.provider
            and (price_shares.model is null or bill_models.shown = price_shares.model)
    group by all
),

gaps as (
    select
        provider,
        sum(billed_usd - coalesce(computed_usd, 0)) as gap,
        bool_and(missing_traffic_usd is not null and computed_usd is not null) as is_traffic
    from bill_rows
    where billed_usd is not null
    group by provider
)

select * from logged
union all by name
select
    sentence(case
        when not gaps.is_traffic then 'statement.unsplit'
        when gaps.gap < coalesce(sum(logged.adjustment), 0) then 'statement.not_billed'
        else 'statement.not_logged'
    end) as team,
    provider,
    0 as usd,
    gaps.gap - coalesce(sum(logged.adjustment), 0) as adjustment
from gaps
left join logged using (provider)
group by provider, gaps.gap, gaps.is_traffic
having abs(gaps.gap - coalesce(sum(logged.adjustment), 0)) >= rounding_usd();
