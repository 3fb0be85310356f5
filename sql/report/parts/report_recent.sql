-- One row: where the last two million requests begin. Ranking prefixes and conversations costs more
-- than the rest of the report together, so it looks no further back.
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
    min(hour) filter (later_requests < 2000000) as since,
    if(since > min(hour), local_time(since), null) as cut_at
from hours;
