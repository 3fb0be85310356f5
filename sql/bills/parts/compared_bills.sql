-- One row per UTC day, provider, model and class: the logs against the bill. It is kept on disk as
-- bill_rows.
create or replace view compared_bills as
with by_rate as (
    select
        day,
        provider,
        model,
        token_class,
        rate,
        sum(logged_tokens) as logged,
        sum(unstated_tokens) as unstated,
        sum(billed_tokens) as counted,
        coalesce(counted, 0) - coalesce(logged, 0) as excess,
        sum(computed_usd) as computed,
        sum(billed_usd) as charged,
        sum(listed_usd) as listed,
        sum(billed_tokens * input_rate) as counted_plain,
        sum(billed_usd * input_rate / nullif(rate, 0)) as charged_plain
    from bill_cells
    group by day, provider, model, token_class, rate
),

by_class as (
    select
        day,
        provider,
        model,
        token_class,
        coalesce(sum(logged), 0) as logged_tokens,
        sum(unstated) as unstated_tokens,
        sum(counted) as counted_tokens,
        sum(excess) as missing_tokens,
        sum(computed) as computed_usd,
        sum(charged) as charged_usd,
        sum(listed) as listed_usd,
        count(rate) > 0 as is_priced,
        -- Tokens that the logs have in another tier or TTL cancel out, and count as a price.
        weighted_avg(rate, greatest(excess * sign(net_excess), 0)) as missing_rate,
        sum(counted_plain) / nullif(sum(counted * rate), 0) as counted_plain_multiple,
        sum(charged_plain) / nullif(sum(charged), 0) as charged_plain_multiple,
        sum(coalesce(listed, charged) / nullif(rate, 0)) as implied_tokens
    from (
        select
            *,
            sum(excess) over (partition by day, provider, model, token_class) as net_excess
        from by_rate
    ) as netted
    group by all
),

valued as (
    select
        *,
        -- Only Anthropic's usage counts searches, and no usage counts embeddings or code execution.
        counted_by is not null
        and (counted_tokens is not null or charged_usd is null) as is_counted,
        case
            when is_counted and missing_tokens = 0 then 0
            when is_counted
                then
                    missing_tokens * coalesce(
                        if(isfinite(missing_rate), missing_rate, null),
                        computed_usd / nullif(logged_tokens, 0),
                        charged_usd / nullif(counted_tokens, 0)
                    )
            when listed_usd is not null then listed_usd - coalesce(computed_usd, 0)
            when counted_by is not null or token_class in ('search', 'other')
                then coalesce(charged_usd, 0) - coalesce(computed_usd, 0)
            when charged_usd is null and bool_or(listed_usd is not null) over whole_day
                then -computed_usd
        end as missing_usd,
        coalesce(computed_usd, 0) + coalesce(missing_usd, 0) as expected_usd,
        if(token_class in ('total', 'other'), 0, expected_usd) as weight
    from by_class
    inner join billed_days using (provider, day)
    window whole_day as (partition by provider, day)
),

-- A day's cost that the report does not break down is shared out at our prices.
spread as (
    select
        *,
        sum(weight) over whole_day as day_weight,
        coalesce(charged_usd, 0) + coalesce(
            sum(charged_usd) filter (where token_class = 'total') over whole_day
            * weight / nullif(day_weight, 0),
            0
        ) as spread_usd
    from valued
    window whole_day as (partition by provider, day)
    qualify token_class != 'total' or day_weight = 0
)

select
    day,
    provider,
    model,
    if(token_class = 'total', 'other', token_class) as token_class,
    token_class not in ('total', 'other', 'search') as is_tokens,
    if(is_tokens, logged_tokens, null)::bigint as logged_tokens,
    if(is_tokens and is_counted, coalesce(counted_tokens, 0), null)::bigint as billed_tokens,
    if(logged_tokens = 0, coalesce(computed_usd, 0), computed_usd) as computed_usd,
    if(has_cost, spread_usd, null) as billed_usd,
    missing_usd as missing_traffic_usd,
    billed_usd - coalesce(computed_usd, 0) - missing_usd as price_difference_usd,
    is_partial,
    is_disputed,
    is_priced,
    unstated_tokens::bigint as unstated_tokens,
    if(is_counted, counted_tokens, implied_tokens)::bigint as estimated_tokens,
    coalesce(counted_plain_multiple, charged_plain_multiple) as plain_multiple
from spread;
