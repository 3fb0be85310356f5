-- One row per hour, workload, model and cause of misses in the window.
create or replace view window_losses as
select
    workload,
    provider,
    model,
    hour,
    cause,
    detail,
    sum(lost_tokens)::double as lost_tokens,
    -- A longer TTL saves only the expiries that it reaches.
    sum(if(cause = 'expired', within_hour_usd, lost_usd)) as avoidable_usd
from hourly_losses
group by all;
