-- The window's last days and as many before them, which may lie before the window: a week each,
-- so that weekends cancel, or as long as the data allows. A period with no requests has no row.
create or replace view report_periods as
with used as (
    select
        *,
        true as is_in_window
    from report_usage
),

span as (
    select
        max(day) filter (is_in_window) as end_day,
        least(
            7, end_day - min(day) filter (is_in_window) + 1, (end_day - min(day) + 1) // 2
        )::integer as days
    from used
),

periods as (
    select
        days,
        end_day - unnest([days, 0]) as last_day,
        last_day - days + 1 as first_day
    from span
)

select
    periods.days,
    periods.first_day,
    periods.last_day,
    sum(used.requests) as requests,
    sum(used.prompt_tokens) as prompt_tokens,
    sum(used.cache_read_tokens) / nullif(sum(used.known_prompt_tokens), 0) as token_hit_rate,
    token_hit_rate - lag(token_hit_rate) over (order by periods.first_day) as hit_rate_change,
    sum(used.input_usd) as input_usd,
    sum(used.no_cache_input_usd) as no_cache_input_usd,
    sum(used.saved_usd) as saved_usd,
    sum(used.saved_usd) / nullif(sum(used.no_cache_input_usd), 0) as saved_share,
    if(bool_and(used.is_in_window), sum(used.lost_usd), null) as lost_usd
from periods
inner join used on used.day between periods.first_day and periods.last_day
group by periods.days, periods.first_day, periods.last_day
order by periods.first_day;
