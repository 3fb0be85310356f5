-- One row: where the last requests begin, and the last misses, if not with the window. Views of
-- single requests look no further back.
create or replace view report_recent as
with counted as (
    select
        hour,
        requests,
        0 as misses
    from hourly_usage
    union all
    select
        hour,
        0 as requests,
        requests as misses
    from hourly_losses
),

hours as (
    select
        hour + interval 1 hour as ends_at,
        sum(sum(requests)) over later - sum(requests) as later_requests,
        sum(sum(misses)) over later - sum(misses) as later_misses
    from counted
    where hour is not null
    group by hour
    window later as (order by hour desc)
)

select
    max(ends_at) filter (later_requests >= recent_requests()) as requests_cut_at,
    max(ends_at) filter (later_misses >= recent_requests()) as misses_cut_at,
    coalesce(requests_cut_at, '-infinity') as requests_since,
    coalesce(misses_cut_at, '-infinity') as misses_since
from hours;
