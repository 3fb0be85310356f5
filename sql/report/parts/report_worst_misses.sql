-- The five costliest recent misses of each workload, model and cause. Unpriced ones come last.
create or replace view report_worst_misses as
with recent as (
    select
        *,
        local_day(started_at) as day
    from priced_losses
    where started_at >= (select report_recent.misses_since from report_recent)
)

select
    workload,
    provider,
    model,
    cause,
    unnest(
        max_by(
            struct_pack(request_id, started_at, day, detail, gap_seconds, lost_tokens, lost_usd),
            coalesce(lost_usd, -1 / lost_tokens),
            5
        ),
        recursive := true
    ) as worst
from recent
group by workload, provider, model, cause;
