-- One row per drop in a workload's hit rate, from its first hour to its last.
--
-- The baseline is frozen on the day that the drop began, so a drop that lasts does not become
-- its own baseline.
create or replace macro drop_episodes(hours) as table
    with suspects as (select * from suspected_drops(hours)),

    days_around as (
        select distinct
            workload,
            baseline_day,
            baseline_day + unnest(generate_series(-14, 28))::integer as day
        from suspects
    ),

    hours_around as (
        select
            compared.*,
            suspects.began_at,
            suspects.seen_by,
            struct_pack(suspects.workload, suspects.began_at, suspects.seen_by) as suspect,
            compared.hour between suspects.began_at and suspects.seen_by as is_in_stretch,
            date_diff('hour', suspects.began_at, compared.hour) as age,
            floor(age / 24) as age_days,
            age - age_days * 24
            <= date_diff('hour', suspects.began_at, suspects.seen_by) as is_same_time_of_day
        from against_baseline(hours, days_around) as compared
        inner join suspects using (workload, baseline_day)
    ),

    confirmed as (select * from confirmed_drops(hours_around)),

    -- The running log-odds that the drop goes on, against a return to the baseline.
    weighed_hours as (
        select
            hours_around.*,
            confirmed.depth * usual_reads as dropped_reads,
            sum(
                dropped_reads * (usual_reads - read_tokens - dropped_reads / 2)
                / (variance * confirmed.overdispersion)
            ) over (partition by suspect order by hour) as log_odds
        from hours_around
        inner join confirmed using (suspect)
        where age >= 0
    ),

    recoveries as (
        select
            *,
            max(log_odds) over (partition by suspect order by hour) as peak,
            hour > seen_by and peak - log_odds > 8 as has_recovered
        from weighed_hours
    ),

    -- A drop that recovered ended where the odds peaked.
    endings as (
        select
            *,
            min(hour) filter (has_recovered) over (partition by suspect) as recovered_at
        from recoveries
    ),

    last_hours as (
        select
            suspect,
            recovered_at is not null as has_ended,
            if(has_ended, arg_max(hour, log_odds), max(hour)) as last_hour,
            (date_diff('hour', min(hour), last_hour) + 1) // 24 as whole_days
        from endings
        where recovered_at is null or hour < recovered_at
        group by suspect, recovered_at
    ),

    episodes as (
        select
            workload,
            began_at,
            seen_by,
            last_hour + interval 1 hour as ended_at,
            has_ended,
            list(distinct day) filter (age >= 0) as days,
            sum(tokens) filter (age >= 0) as episode_tokens,
            sum(usual_reads) filter (age >= 0) / episode_tokens as usual_hit_rate,
            sum(read_tokens) filter (age >= 0) / episode_tokens as hit_rate,
            sum(extra_usd) filter (age >= 0) as episode_usd,
            -- Whole days, as traffic has a daily rhythm. Less is scaled to a day's traffic.
            coalesce(
                sum(extra_usd) filter (hour > last_hour - to_days(whole_days)) / whole_days,
                episode_usd / episode_tokens
                * sum(tokens) filter (hour > last_hour - interval 1 day)
            ) as usd_per_day
        from hours_around
        inner join last_hours using (suspect)
        where hour <= last_hour
        group by workload, began_at, seen_by, last_hour, has_ended, whole_days
    )

    select * exclude (seen_by)
    from episodes
    -- The next days of a drop are suspects too.
    qualify
        began_at >= coalesce(max(ended_at) over (
            partition by workload order by began_at asc, seen_by desc
            rows between unbounded preceding and 1 preceding
        ), began_at);
