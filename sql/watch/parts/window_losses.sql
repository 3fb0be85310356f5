-- One row per hour, workload, model and cause of misses in the window.
create or replace view window_losses as
select
    workload,
    provider,
    model,
    date_trunc('hour', started_at) as hour,
    cause,
    detail,
    sum(lost_tokens)::double as lost_tokens,
    -- A longer TTL saves only the expiries that it reaches.
    sum(lost_usd) filter (cause != 'expired' or gap_seconds <= 3600) as avoidable_usd
from misses
group by all;
