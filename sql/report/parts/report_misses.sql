-- The recent misses. By `weight`, unpriced ones come last.
create or replace view report_misses as
select
    columns('^(workload|provider|model|cause|request_id|started_at|detail|gap_seconds)$'),
    local_day(started_at) as day,
    lost_tokens,
    lost_usd,
    coalesce(lost_usd, -1 / lost_tokens) as weight
from priced_losses
where started_at >= (select least(misses_since, requests_since) from report_recent);
