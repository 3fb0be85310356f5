-- One row: the time up to which requests should have arrived.
--
-- Old logs were not silent after their end, so that is where their time stops. It runs on if
-- --until says so, or if the store is fed: its logs were fresh when read, or a later day's ingest
-- looked for more. Then it is the wall clock, less the usual wait for the next ingest and the
-- delay that the logs came with.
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
        max(ran_at) as fed_at,
        coalesce(median(wait), interval 1 day) as usual_wait,
        (select max(finished_at) from ingest_runs) - fed_at as polled_for
    from run_days
)

select
    setting('data_until') as data_until,
    case
        when setting('until') < utc_now() then setting('until')
        when
            fed_at - data_until < to_days(fresh_days())
            or polled_for >= to_hours(least_silence_hours())
            then greatest(data_until, data_until + (utc_now() - fed_at - usual_wait))
        else data_until
    end as watched_until
from schedule;
