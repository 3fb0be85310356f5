-- One row: what qualifies the report's totals and is in no request of its window.
create or replace view report_store as
select
    timezone,
    prices_version,
    prices_checked_on,
    local_time(data_until) as newest_at,
    if(
        until is null and data_until < utc_now() - to_hours(stale_hours()),
        day(utc_now() - data_until),
        null
    ) as age_days,
    -- Rejects belong to no workload, so a report on chosen workloads says nothing of them.
    if(is_filtered, null, (select count(*) from rejects)) as rejected_records,
    (select count(*) from strays) as stray_requests
from settings;
