-- One row per workload, model and moment at which a symptom ended, with the traffic on either side.
create or replace macro fix_sides(hours) as table
    with ends as (
        select
            *,
            -- Symptoms that end together had one fix, named by the one that says most.
            min((symptom = 'unexplained', ends_with(symptom, '_ttl'), symptom)) over nearby as main,
            list(if(symptom = 'short_ttl', 'expired', symptom)) over nearby as causes
        from symptom_ends(hours)
        -- noqa: disable=LT02
        window nearby as (
            partition by workload, provider, model order by epoch(last_hour) / 3600
            range between same_fix_hours() preceding and same_fix_hours() following  -- noqa: PRS
        )
        -- noqa: enable=LT02
        qualify symptom = main[3]
    ),

    -- A side stops at the next change, so that no saving is credited to two fixes.
    spans as (
        select
            *,
            greatest(
                began_at, last_hour - to_days(baseline_days()), lag(last_hour) over in_order
            ) as first_hour,
            lead(last_hour) over in_order as next_hour
        from ends
        window in_order as (partition by workload, provider, model order by last_hour)
    ),

    -- The fault's first and last hour may be half healthy, and are left out.
    spanned_hours as (
        select
            *,
            hour < last_hour as is_before,
            hour > last_hour and hour <= last_hour + to_days(baseline_days()) as is_soon,
            hour > last_hour and hour <= coalesce(next_hour, hour) as is_after,
            coalesce(saved_usd / plain_usd, read_tokens / tokens) as gain,
            coalesce(plain_usd, tokens) as weight
        from spans
        inner join query_table(hours) using (workload, provider, model)
        where hour > first_hour and hour != last_hour and hour < coalesce(reopened_at, 'infinity')
    ),

    lost as (
        select
            workload,
            provider,
            model,
            last_hour,
            sum(lost_tokens) filter (hour < last_hour) as lost_before,
            sum(lost_tokens) filter (hour > last_hour) as lost_soon,
            sum(avoidable_usd) filter (hour < last_hour and list_contains(causes, cause))
                as avoidable_usd
        from spans
        inner join all_losses using (workload, provider, model)
        where
            -- A fault that only lost its name has not ended.
            (list_contains(causes, cause) or cause = 'unexplained')
            and hour > first_hour
            and hour <= least(last_hour + to_days(baseline_days()), reopened_at - interval 1 hour)
        group by all
    ),

    -- These are daily, but only one side of the fix's own day counts in each.
    ttl_gains as (
        select
            workload,
            provider,
            model,
            last_hour,
            sum(long_gain_usd) filter (hour::date <= last_hour::date) as long_gain_before,
            sum(long_gain_usd) filter (hour::date >= last_hour::date) as long_gain_since,
            sum(short_gain_usd) filter (hour::date >= last_hour::date) as short_gain_since,
            bool_and(shows_expiries) as shows_expiries
        from spans
        inner join all_ttl_gains using (workload, provider, model)
        where hour::date >= first_hour::date and hour < coalesce(reopened_at, 'infinity')
        group by all
    ),

    sides as (
        select
            workload,
            provider,
            model,
            last_hour,
            symptom,
            reopened_at,
            (date_diff('hour', first_hour, last_hour) - 1) / 24 as fault_days,
            min(hour) filter (not is_before) as fixed_at,
            max(last_at) as seen_until,
            sum(plain_usd) filter (not is_before) as fixed_plain_usd,
            weighted_avg(gain, weight * is_after::integer)
            - weighted_avg(gain, weight * is_before::integer) as fix_gain,
            sqrt(
                var_samp(gain) filter (is_before) / count(*) filter (is_before)
                + var_samp(gain) filter (is_after) / count(*) filter (is_after)
            ) as gain_error,
            count(*) filter (is_before) as hours_before,
            count(*) filter (is_soon) as hours_soon,
            avg(columns('^(tokens|read_tokens|(long_)?write_tokens|saved_usd)$'))
            filter (is_before) as "\1_before",  -- noqa: RF05
            avg(columns('^(tokens|read_tokens|write_tokens|long_write_tokens)$'))
            filter (is_soon) as "\1_soon",  -- noqa: RF05
            sum(write_premium_usd) filter (is_before) as premium_usd
        from spanned_hours
        group by workload, provider, model, last_hour, symptom, reopened_at, first_hour
    )

    select *
    from sides
    left join lost using (workload, provider, model, last_hour)
    left join ttl_gains using (workload, provider, model, last_hour);
