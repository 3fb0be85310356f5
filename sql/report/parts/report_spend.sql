-- The bill, output included, by provider, by model and by team. Past the seventh, the rest are
-- one row, which says how many it holds.
create or replace view report_spend as
with named as (
    select
        unnest(['provider', 'model', 'team']) as dimension,
        unnest([provider, model, team]) as name,
        total_usd,
        requests,
        unpriced_requests
    from hourly_usage
),

ranked as (
    select
        dimension,
        name,
        sum(total_usd) as total_usd,
        sum(requests) as requests,
        sum(unpriced_requests) as unpriced_requests,
        least(
            row_number() over (partition by dimension order by sum(total_usd) desc, name asc), 8
        ) as place
    from named
    group by dimension, name
)

select
    dimension,
    if(count(*) = 1, min(name), null) as name,
    count(*) as names,
    sum(requests) as requests,
    sum(unpriced_requests) as unpriced_requests,
    sum(total_usd) as total_usd,
    sum(total_usd) / nullif(sum(sum(total_usd)) over (partition by dimension), 0) as share
from ranked
group by dimension, place
order by dimension, place;
