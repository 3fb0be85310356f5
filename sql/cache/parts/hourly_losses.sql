-- One row per hour, workload, model and cause.
create or replace view hourly_losses as
select
    date_trunc('hour', started_at) as hour,
    local_day(started_at) as day,
    workload,
    team,
    provider,
    model,
    cause,
    detail,
    evidence,
    is_guess,
    sum(requests)::bigint as requests,
    sum(lost_tokens)::bigint as lost_tokens,
    sum(lost_usd) as lost_usd,
    sum(lost_usd) filter (gap_seconds <= 3600) as within_hour_usd
from with_lost_usd(loss_sums)
group by all;
