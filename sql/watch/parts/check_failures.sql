-- One row per reason for `cachetally check` to fail. It looks at the last `days` days of data, or
-- with null at the whole window. A null threshold is not checked, and one that the data cannot
-- be held to fails.
create or replace macro check_failures(days, min_hit_rate, max_lost_usd, max_silence_hours) as table
    with period as (
        select
            max(last_at) filter (last_at <= settings.data_until) as ends_at,
            date_trunc('hour', ends_at) + interval 1 hour as next_hour,
            coalesce(next_hour - to_days(days), '-infinity') as begins_at,
            epoch(least(max(settings.until), utc_now()) - ends_at) as silent_seconds,
            count(*) = 0 as is_empty
        from hourly_usage
        cross join settings
    ),

    workloads as (
        select
            workload,
            sum(cache_read_tokens) as read_tokens,
            sum(known_prompt_tokens) as known_tokens,
            sum(prompt_tokens) as all_tokens,
            sum(requests - known_requests) as unknown_requests,
            bool_or(hour is null or known_requests < requests or unpriced_requests > 0) as has_gaps
        from hourly_usage
        cross join period
        where hour is null or (hour >= begins_at and hour < next_hour)
        group by all
    ),

    failures as (
        select
            'no_data' as kind,
            'no_data' as key
        from period
        where is_empty

        union all by name

        select
            workload,
            'min_hit_rate' as kind,
            case
                when known_tokens = 0 then 'unknown_hit_rate'
                when read_tokens < min_hit_rate * known_tokens then 'low_hit_rate'
                else 'doubtful_hit_rate'
            end as key,
            -- A figure just under its limit must not be rounded up to it.
            map {
                'rate': format('{:.1f}%', floor(1000 * read_tokens / nullif(known_tokens, 0)) / 10),
                'limit': format('{:g}%', 100 * min_hit_rate),
                'number': count_text(unknown_requests)
            } as fillers
        from workloads
        where coalesce(read_tokens < min_hit_rate * all_tokens, min_hit_rate is not null)

        union all by name

        select
            'max_lost_usd' as kind,
            'lost' as key,
            map { 'usd': usd_text(sum(lost_usd)), 'limit': usd_text(max_lost_usd) } as fillers
        from hourly_losses
        cross join period
        where max_lost_usd is not null and hour >= begins_at and hour < next_hour
        having sum(lost_usd) > max_lost_usd

        union all by name

        select
            workload,
            'max_lost_usd' as kind,
            'unknown_loss' as key
        from workloads
        where max_lost_usd is not null and has_gaps

        union all by name

        select
            'max_silence_hours' as kind,
            if(ends_at is null, 'unknown_age', 'old') as key,
            map {
                'newest': moment_text(ends_at), 'hours': count_text(floor(silent_seconds / 3600))
            } as fillers
        from period
        where
            max_silence_hours is not null
            and coalesce(silent_seconds > max_silence_hours * 3600, not is_empty)
    )

    select
        workload,
        kind,
        say('check.' || key, fillers) as message
    from failures

    union all

    select
        workload,
        kind,
        message
    from all_alerts
    cross join period
    cross join settings
    where
        is_latest
        and case
            -- Any workload may have lost rows, so a filter does not excuse these.
            when kind = 'rejects' then is_open
            when kind = 'stray_record' or (workload is null and settings.is_filtered) then false
            else is_open or days is null or day >= local_day(begins_at)
        end;
