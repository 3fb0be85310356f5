-- One row per day, workload, cause and detail, so that the report reads the misses once.
create or replace view report_losses as
select
    day,
    workload,
    cause,
    detail,
    count(*) as requests,
    sum(lost_tokens) as lost_tokens,
    sum(lost_usd) as lost_usd,
    sum(lost_usd) filter (evidence in ('assumed', 'tokens')) as inferred_lost_usd,
    max_by(
        struct_pack(request_id, started_at, gap_seconds, lost_tokens, lost_usd, evidence),
        -- Misses with no price come last, the largest first.
        coalesce(lost_usd, -1 / lost_tokens),
        5
    ) as worst
from misses
group by all;
