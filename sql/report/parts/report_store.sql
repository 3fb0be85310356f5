-- One row: what qualifies the report's totals and is in no request of its window.
create or replace view report_store as
with newest as (
    select
        max(last_at) as last_at,
        epoch(max(last_at) - min(first_at)) as span_seconds
    from hourly_usage
)

select
    setting('timezone') as timezone,
    setting('min_saving_usd') * setting('window_days') / 30 as notable_usd,
    newest.span_seconds,
    setting('prices_version') as prices_version,
    setting('prices_checked_on') as prices_checked_on,
    local_time(newest.last_at) as newest_at,
    if(
        setting('until') is null and newest.last_at < utc_now() - to_hours(stale_hours()),
        day(utc_now() - newest.last_at),
        null
    ) as age_days,
    -- Rejects belong to no workload, so a report on chosen workloads says nothing of them.
    if(setting('is_filtered'), null, (select count(*) from rejects)) as rejected_records,
    (select count(*) from strays) as stray_requests,
    -- Panels of single requests or misses begin at these times, if later than the window.
    report_recent.requests_cut_at,
    report_recent.misses_cut_at
from newest
cross join report_recent;
