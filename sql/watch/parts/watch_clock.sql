-- One row: the time up to which requests should have arrived.
--
-- Old logs were not silent after their end, so that is where their time stops. It runs on if
-- --until says so, or if the store is fed on a schedule: then it is the wall clock, less the
-- usual wait for the next ingest and the delay that the logs came with.
create or replace view watch_clock as
with run_days as (
    select
        max(finished_at) as ran_at,
        ran_at - lag(ran_at) over (order by ran_at) as wait
    from ingest_runs
    where added > 0
    group by finished_at::date
),

schedule as (
    select
        max(ran_at) as last_run_at,
        median(wait) as usual_wait
    from run_days
    having count(*) >= 3
),

clocks as (
    select
        settings.*,
        utc_now() as wall_time,
        case
            when schedule.last_run_at - settings.data_until < interval 2 day
                then settings.data_until + (wall_time - schedule.last_run_at - schedule.usual_wait)
        end as scheduled_until
    from settings
    left join schedule on true
)

select
    case
        when until < wall_time then until
        else greatest(data_until, scheduled_until)
    end as watched_until
from clocks;
