-- The five costliest misses of each workload and cause. Those with no price come last.
create or replace view report_worst_misses as
select
    workload,
    cause,
    unnest(
        max_by(
            struct_pack(request_id, day, detail, gap_seconds, lost_tokens, lost_usd),
            coalesce(lost_usd, -1 / lost_tokens),
            5
        ),
        recursive := true
    )
from misses
group by workload, cause;
