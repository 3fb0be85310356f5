-- The five costliest misses of each featured workload.
create or replace view report_worst_misses as
with candidates as (
    select
        workload,
        day,
        cause,
        detail,
        unnest(worst) as miss
    from report_losses
    semi join report_featured using (workload)
)

select
    * exclude (miss),
    miss.*,
    row_number() over (
        partition by workload
        order by miss.lost_usd desc, miss.lost_tokens desc, miss.request_id asc
    ) as place
from candidates
qualify place <= 5
order by place;
