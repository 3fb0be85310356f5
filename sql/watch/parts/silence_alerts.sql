-- One row per day on which a workload, or all of them, stayed silent for much longer than in the
-- weeks before.
create or replace macro silence_alerts(hours) as table
    with pauses as (
        select
            workload,  -- null stands for all workloads together
            sum(requests) as hour_requests,
            max(last_at) as paused_at,
            lead(min(first_at)) over (partition by workload order by hour) as resumed_at,
            coalesce(resumed_at, (select watched_until from watch_clock)) as until
        from query_table(hours)
        where hour is not null
        group by grouping sets ((workload, hour), (hour))
    ),

    -- A long pause is the last of its day, so one row a day is enough.
    habits as (
        select
            workload,
            paused_at::date as pause_day,
            max(paused_at) as began_at,
            max(until) as last_at,
            arg_max_null(resumed_at, paused_at) as ended_at,
            coalesce(pause_day - min(pause_day) over earlier, 0) as history_days,
            count(*) over earlier as active_days,
            coalesce(sum(sum(hour_requests)) over earlier / history_days, sum(hour_requests))
                as daily_requests,
            list(max(epoch(until - paused_at) / 3600)) over earlier as longest,
            list(max(weekday_hours(until) - weekday_hours(paused_at))) over earlier as on_weekdays
        from pauses
        group by workload, pause_day
        window earlier as (
            partition by workload order by pause_day
            range between watched_days() preceding and 1 preceding  -- noqa: PRS
        )
    ),

    pause_days as (
        select
            habits.*,
            began_at = setting('data_until') as is_end_of_logs,
            setting('is_filtered') or count(distinct workload) over () = 1 as has_names,
            unnest(generate_series(
                local_day(began_at), local_day(last_at - interval 1 second), interval 1 day
            ))::date as day
        from habits
        qualify
            last_at - began_at >= to_hours(least_silence_hours())
            and daily_requests >= few_requests()
            and active_days >= regular_share() * history_days
            -- A young store has no habits to go by, but its whole feed can still die.
            and (active_days >= regular_days() or began_at > setting('data_until') - to_hours(1))
    ),

    silent_days as materialized (
        select
            *,
            least(last_at, day + 1 - (local_time(began_at) - began_at)) as silent_until,
            longest_silence(longest) as allowed
        from pause_days
        where
            (workload is not null or not has_names)
            and (
                weekday_hours(silent_until) - weekday_hours(began_at) > longest_silence(on_weekdays)
                -- Weekends count only once the history shows what this workload does on them.
                or (history_days >= 7 and epoch(silent_until - began_at) / 3600 > allowed)
            )
    )

    select
        day,
        workload,
        'silent_feed' as kind,
        began_at,
        ended_at,
        ended_at is null and (is_end_of_logs or last_at - began_at < to_days(retired_days()))
            as is_open,
        daily_requests as number,
        [if(ended_at is null, 'silent', 'paused') || if(workload is null, '_all', '')] as sentences
    from silent_days as silent
    where is_end_of_logs or silent_until - began_at < to_days(retired_days())
    -- When all stop, one alert is enough.
    qualify
        workload is null
        or coalesce(
            epoch(max(began_at) filter (workload is null) over (partition by day) - began_at) / 3600
            >= allowed, true
        );
