-- One row per episode, those still going on first.
create or replace view report_alerts as
select
    day,
    workload,
    kind,
    message,
    usd_per_day,
    is_open
from alerts
where is_latest
order by is_open desc, usd_per_day desc nulls last, day desc, workload asc, kind asc;
