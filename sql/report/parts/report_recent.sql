-- One row: where the last requests begin. Views of single requests look no further back.
create or replace view report_recent as
with hours as (
    select
        hour,
        sum(sum(requests)) over (order by hour desc) - sum(requests) as later_requests
    from hourly_usage
    where hour is not null
    group by hour
)

select
    min(hour) filter (later_requests < recent_requests()) as since,
    if(since > min(hour), since, null) as cut_at
from hours;
