-- One row per reason for `cachetally check` to fail. It looks at the last `days` days of data, or
-- with null at the whole window. A null threshold is not checked, and one that the data cannot
-- be held to fails.
create or replace macro check_failures(days, min_hit_rate, max_lost_usd, max_silence_hours) as table
    with period as (
        select
            max(last_at) as ends_at,
            date_trunc('hour', ends_at) + interval 1 hour as next_hour,
            coalesce(next_hour - to_days(days), '-infinity') as begins_at,
            count(*) = 0 as is_empty
        from hourly_usage
    ),

    workloads as (
        select
            workload,
            sum(cache_read_tokens) as read_tokens,
            sum(known_prompt_tokens) as known_tokens,
            sum(prompt_tokens) as all_tokens,
            sum(requests - known_requests) as unknown_requests,
            sum(
                if(hour is null, requests, greatest(requests - known_requests, unpriced_requests))
            ) as unjudged_requests
        from hourly_usage
        cross join period
        where hourly_usage.hour is null or hourly_usage.hour >= period.begins_at
        group by all
    ),

    lost as (
        select sum(misses.lost_usd) as dollars
        from misses
        cross join period
        where max_lost_usd is not null and misses.started_at >= period.begins_at
    ),

    silence as (
        select
            period.ends_at,
            epoch(least(settings.until, utc_now()) - period.ends_at) / 3600 as silent_hours
        from period
        cross join settings
        where not period.is_empty
    )

    select
        null::varchar as workload,
        'no_data' as kind,
        'There are no requests to check: the store is empty, or none match the options.' as message
    from period
    where is_empty

    union all

    select
        workload,
        'min_hit_rate' as kind,
        case
            when known_tokens = 0 then 'The hit rate is unknown, as the logs have no cache fields.'
            when read_tokens < min_hit_rate * known_tokens
                then
                    format(
                        'The hit rate is {:.1f}%, under the minimum of {:g}%.',
                        floor(1000 * read_tokens / known_tokens) / 10, 100 * min_hit_rate::double
                    )
            else format(
                'The hit rate may be under the minimum: {:,} requests have no cache fields.',
                unknown_requests
            )
        end as message
    from workloads
    where coalesce(read_tokens < min_hit_rate * all_tokens, min_hit_rate is not null)

    union all

    select
        null as workload,
        'max_lost_usd' as kind,
        'Misses lost ' || usd_text(dollars) || ', over the limit of '
        || usd_text(max_lost_usd) || '.' as message
    from lost
    where dollars > max_lost_usd

    union all

    select
        workload,
        'max_lost_usd' as kind,
        'What misses lost is unknown, as requests lack cache fields, a time or a price.' as message
    from workloads
    where max_lost_usd is not null and unjudged_requests > 0

    union all

    select
        null as workload,
        'max_silence_hours' as kind,
        coalesce(
            'The newest request is from ' || moment_text(ends_at)
            || format(', {:,} hours ago.', floor(silent_hours)::bigint),
            'No request has a time, so the age of the data is unknown.'
        ) as message
    from silence
    where max_silence_hours is not null and coalesce(silent_hours > max_silence_hours, true)

    union all

    select
        alerts.workload,
        alerts.kind,
        alerts.message
    from alerts
    cross join period
    where
        alerts.is_latest
        and alerts.kind != 'rejects'
        and (alerts.is_open or days is null or alerts.day >= local_day(period.begins_at))

    union all

    -- `alerts` leaves these out under --workload, yet any workload may have lost rows.
    select
        null as workload,
        kind,
        message
    from reject_alerts
    where is_open;
