-- The findings, each with the standing that decides which total it is in, and its costliest miss.
create or replace view report_findings as
with ranked as (
    select
        *,
        row_number() over () as place
    from findings
),

examples as (
    select
        workload,
        provider,
        model,
        cause,
        arg_max(request_id, weight) as request_id
    from report_misses
    group by all
)

select
    ranked.* exclude (place),
    local_day(began_at) as began_on,
    case
        when kind = 'too_small' then 'small'
        when saving_usd is null then 'unpriced'
        else confidence
    end as standing,
    examples.request_id as example_request_id
from ranked
left join examples
    on
        hash(ranked.workload, ranked.provider, ranked.model, ranked.cause)
        = hash(examples.workload, examples.provider, examples.model, examples.cause)
order by list_position(['firm', 'weak', 'unpriced', 'small'], standing), place;
