-- The five costliest misses of each featured workload.
create or replace view report_worst_misses as
with candidates as (
    select
        workload,
        day,
        cause,
        detail,
        unnest(worst, recursive := true)
    from report_losses
    semi join report_featured using (workload)
)

select
    *,
    row_number() over (
        partition by workload order by lost_usd desc, lost_tokens desc, request_id asc
    ) as place
from candidates
qualify place <= 5
order by place;
