-- One row per day, workload, cause and detail.
create or replace view report_losses as
select
    day,
    workload,
    cause,
    detail,
    sum(requests) as requests,
    sum(lost_tokens) as lost_tokens,
    sum(lost_usd) as lost_usd,
    sum(lost_usd) filter (is_guess) as inferred_lost_usd
from hourly_losses
group by all;
