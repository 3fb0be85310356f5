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

    -- A row is an hour's traffic, an hour's loss to one cause, or a day's gains from its TTL.
    facts as (
        select * from query_table(hours)
        union all by name
        select * from all_losses
        union all by name
        select * rename (hour as gains_at) from all_ttl_gains
    ),

    -- The fault's first and last hour may be half healthy, and are left out.
    spanned as (
        select
            *,
            hour > first_hour and hour < last_hour as is_before,
            hour > last_hour and hour <= last_hour + to_days(baseline_days()) as is_soon,
            hour > last_hour and hour <= coalesce(next_hour, hour) as is_after,
            -- Only one side of the fix's own day counts in each of the daily gains.
            gains_at::date between first_hour::date and last_hour::date as is_day_before,
            gains_at::date >= last_hour::date as is_day_since,
            -- A fault that only lost its name has not ended.
            if(cause in causes or cause = 'unexplained', lost_tokens, null) as lost,
            coalesce(saved_usd / plain_usd, read_tokens / tokens) as gain,
            coalesce(plain_usd, tokens) as weight
        from spans
        inner join facts using (workload, provider, model)
        where coalesce(hour, gains_at) < coalesce(reopened_at, 'infinity')
    )

    select
        workload,
        symptom,
        reopened_at,
        (date_diff('hour', first_hour, last_hour) - 1) / 24 as fault_days,
        min(hour) filter (hour > last_hour and tokens > 0) as fixed_at,
        max(last_at) as seen_until,
        sum(plain_usd) filter (hour > last_hour) as fixed_plain_usd,
        weighted_avg(gain, weight * is_after::integer)
        - weighted_avg(gain, weight * is_before::integer) as fix_gain,
        count(tokens) filter (is_before) as hours_before,
        count(tokens) filter (is_soon) as hours_soon,
        sqrt(
            var_samp(gain) filter (is_before) / hours_before
            + var_samp(gain) filter (is_after) / count(tokens) filter (is_after)
        ) as gain_error,
        avg(columns('^(tokens|read_tokens|(long_)?write_tokens|saved_usd)$'))
        filter (is_before) as "\1_before",  -- noqa: RF05
        avg(columns('^(tokens|read_tokens|write_tokens|long_write_tokens)$'))
        filter (is_soon) as "\1_soon",  -- noqa: RF05
        sum(write_premium_usd) filter (is_before) as premium_usd,
        sum(lost) filter (is_before) as lost_before,
        sum(lost) filter (is_soon) as lost_soon,
        sum(avoidable_usd) filter (is_before and cause in causes) as avoidable_usd,
        sum(long_gain_usd) filter (is_day_before) as long_gain_before,
        sum(long_gain_usd) filter (is_day_since) as long_gain_since,
        sum(short_gain_usd) filter (is_day_since) as short_gain_since,
        bool_and(shows_expiries) filter (is_day_since) as shows_expiries
    from spanned
    group by workload, provider, model, last_hour, symptom, reopened_at, first_hour;
