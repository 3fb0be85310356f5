create or replace view alerts as
with hours as materialized (select * from watched_hours),

of_traffic as (
    select * from drop_alerts(hours)
    union all by name
    select * from loss_alerts(hours)
    union all by name
    select * from silence_alerts(hours)
    union all by name
    select * from price_alerts(hours)
),

in_window as (
    select of_traffic.*
    from of_traffic
    cross join settings
    where coalesce(of_traffic.day >= local_day(settings.since), true)

    union all by name

    -- Rejects belong to no workload, and to no day of the requests.
    select reject_alerts.*
    from reject_alerts
    cross join settings
    where
        not settings.is_filtered
        and (reject_alerts.is_open or is_in_window(reject_alerts.began_at))
),

-- Two episodes on one day are told by the later one.
daily as (
    select *
    from in_window
    qualify row_number() over (partition by day, workload, kind order by began_at desc) = 1
)

select
    day,
    workload,
    kind,
    message,
    began_at,
    cause,
    usd_per_day,
    coalesce(day = max(day) over episode, count(day) over episode = 0) as is_latest,
    bool_or(is_open) over episode as is_open
from daily
-- A workload that loses money can do so in either way from one day to the next.
window episode as (
    partition by workload, began_at, replace(kind, 'writes_without_reads', 'below_break_even')
);

comment on view alerts is
'One row per day, workload and kind of trouble. An episode has a row for each of its days.';
comment on column alerts.day is
'Day in the chosen time zone. For rejects, the day of the ingest. Null for requests with no time.';
comment on column alerts.workload is 'The application. Null if the alert is about all of them.';
comment on column alerts.kind is
'hit_rate_drop, writes_without_reads, below_break_even, silent_feed, unpriced_model or rejects.';
comment on column alerts.message is 'What happened, in words.';
comment on column alerts.began_at is 'When the episode began, in UTC.';
comment on column alerts.cause is 'For a drop, the cause of misses that grew most.';
comment on column alerts.usd_per_day is
'For a drop, the cost beyond the baseline''s. For writes that do not pay, beyond no caching.';
comment on column alerts.is_latest is 'True on the last day of each episode.';
comment on column alerts.is_open is 'True if the episode still goes on at the end of the window.';
