-- The sums behind all of the report's totals, at each `level` that it shows: all, day, provider,
-- model, team, workload, workload day and workload model.
create or replace view report_usage as
with hours as (
    select * from report_hours
    union all by name
    select
        columns('^(day|workload|provider|model|team|lost_usd)$'),
        if(is_guess, lost_usd, null) as inferred_lost_usd,
        if(cause = 'unexplained', lost_usd, null) as unexplained_usd
    from hourly_losses
),

days as (
    select
        columns('^(day|workload|provider|model|team)$'),
        sum(columns('(requests|tokens)$'))::bigint,
        sum(columns('_usd$'))
    from hours
    group by all
)

select
    columns('^(day|workload|provider|model|team)$'),
    concat_ws(
        ' ',
        if(grouping(workload) = 0, 'workload', null),
        case
            when grouping(day) = 0 then 'day'
            when grouping(model) = 0 then 'model'
            when grouping(provider) = 0 then 'provider'
            when grouping(team) = 0 then 'team'
            when grouping(workload) = 1 then 'all'
        end
    ) as level,
    sum(columns('(requests|tokens)$'))::bigint,
    sum(columns('_usd$'))
from days
group by grouping sets (
    (), (day), (provider), (model), (team), (workload), (workload, day), (workload, provider, model)
);
