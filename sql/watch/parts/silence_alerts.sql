-- One row per day on which a workload, or all of them, stayed silent for much longer than in the
-- four weeks before.
create or replace macro silence_alerts(hours) as table
    with active_hours as (
        select
        -- Null stands for all workloads together.
            workload,
            sum(requests) as hour_requests,
            min(first_at) as resumed_at,
            max(last_at) as began_at
        from query_table(hours)
        where hour is not null
        group by grouping sets ((workload, hour), (hour))
    ),

    pauses as (
        select
            workload,
            began_at,
            hour_requests,
            lead(resumed_at) over (partition by workload order by began_at) as next_at,
            coalesce(next_at, watch_clock.watched_until) as ended_at
        from active_hours
        cross join watch_clock
    ),

    -- A long pause is the last of its day, so one row a day is enough.
    daily_pauses as (
        select
            workload,
            began_at::date as pause_day,
            sum(hour_requests) as day_requests,
            max(epoch(ended_at - began_at) / 3600) as longest,
            max(weekday_hours(ended_at) - weekday_hours(began_at)) as longest_on_weekdays,
            max(began_at) as last_began_at,
            max(ended_at) as last_ended_at,
            bool_or(next_at is null) as is_open
        from pauses
        group by all
    ),

    habits as (
        select
            workload,
            last_began_at as began_at,
            last_ended_at as ended_at,
            is_open,
            pause_day - min(pause_day) over earlier as history_days,
            count(*) over earlier as active_days,
            sum(day_requests) over earlier / history_days as daily_requests,
            longest_silence(list(longest) over earlier) as allowed,
            longest_silence(list(longest_on_weekdays) over earlier) as allowed_on_weekdays
        from daily_pauses
        window earlier as (
            partition by workload order by pause_day
            range between interval 28 day preceding and interval 1 day preceding
        )
    ),

    pause_days as (
        select
            *,
            unnest(generate_series(
                local_day(began_at), local_day(ended_at - interval 1 second), interval 1 day
            ))::date as day
        from habits
        where
            ended_at - began_at >= interval 20 hour
            and active_days >= greatest(3, 0.6 * history_days)
            and daily_requests >= 20
    ),

    -- Weekends count only once the history shows what this workload does on them.
    silent_days as (
        select
            *,
            least(ended_at, day + 1 - (local_time(began_at) - began_at)) as silent_until
        from pause_days
        where
            weekday_hours(silent_until) - weekday_hours(began_at) > allowed_on_weekdays
            or (history_days >= 7 and epoch(silent_until - began_at) / 3600 > allowed)
    ),

    only_workload as (
        select if(min(workload) = max(workload), min(workload), null) as workload
        from active_hours
    )

    select
        silent.day,
        coalesce(silent.workload, only_workload.workload) as workload,
        'silent_feed' as kind,
        concat(
            'No requests ', if(silent.workload is null, 'at all ', ''),
            if(silent.is_open, 'since ', 'from '), moment_text(silent.began_at),
            if(silent.is_open, '', ' to ' || moment_text(silent.ended_at)),
            format(', where {:,} a day are usual.', round(silent.daily_requests)::bigint),
            if(silent.is_open, ' Check that the logs still arrive.', '')
        ) as message,
        silent.began_at,
        silent.is_open and (
            silent.workload is null or silent.ended_at - silent.began_at < interval 14 day
        ) as is_open
    from silent_days as silent
    cross join only_workload
    where
        silent.workload is null
        -- After two weeks a workload counts as retired. When all stop, one alert is enough.
        or silent.silent_until - silent.began_at < interval 14 day
        and not exists (
            select 1
            from silent_days as everything
            where
                everything.workload is null
                and everything.day = silent.day
                and epoch(everything.began_at - silent.began_at) / 3600 < silent.allowed
        );
