-- One row per drop in a workload's hit rate, from its first hour to its last. The baseline is
-- frozen on the day that the drop began, so a drop that lasts does not become its own baseline.
create or replace macro drop_episodes(hours) as table
    with usual as materialized (select * from baselines(hours)),

    own_days as (
        select
            *,
            day as baseline_day
        from query_table(hours)
    ),

    compared as materialized (select * from against_baseline(own_days, usual)),

    onsets as materialized (select * from drop_onsets(compared)),

    baseline_days as (
        select distinct
            workload,
            baseline_day
        from onsets
    ),

    later_days as (
        select *
        from query_table(hours)
        inner join baseline_days using (workload)
        where day - baseline_day between 0 and watched_days()
    ),

    -- The running log-odds that the drop goes on, against a return to the baseline.
    weighed as (
        select
            *,
            sum(
                depth * usual_rate * (usual_rate * (1 - depth / 2) - hit_rate)
                / (variance * dispersion)
            ) over (partition by workload, began_at, seen_by order by hour) as log_odds
        from against_baseline(later_days, usual)
        inner join onsets using (workload, baseline_day)
        where hour >= began_at
    ),

    -- A drop that recovered ended where the odds peaked.
    peaks as (
        select
            *,
            arg_max(hour, log_odds) over so_far as peak_hour,
            max(log_odds) over so_far - log_odds > recovery_log_odds() as has_recovered
        from weighed
        window so_far as (partition by workload, began_at, seen_by order by hour)
    ),

    lasting as (
        select
            *,
            min(peak_hour) filter (has_recovered and hour > seen_by) over onset as recovered_after,
            coalesce(recovered_after, max(hour) over onset) as last_hour,
            (date_diff('hour', began_at, last_hour) + 1) // 24 as whole_days
        from peaks
        window onset as (partition by workload, began_at, seen_by)
    )

    select
        workload,
        began_at,
        last_hour + interval 1 hour as last_at,
        recovered_after is not null as has_ended,
        list(distinct day) as days,
        weighted_avg(usual_rate, hour_tokens) as usual_hit_rate,
        weighted_avg(hit_rate, hour_tokens) as episode_hit_rate,
        sum(extra_usd) as episode_usd,
        -- Whole days, as traffic has a daily rhythm.
        sum(extra_usd) filter (hour > last_hour - to_days(whole_days)) / whole_days as daily_usd,
        sum(hour_tokens) as episode_tokens
    from lasting
    where hour <= last_hour
    group by workload, began_at, seen_by, last_hour, recovered_after, whole_days
    -- The next days of a drop show it too.
    qualify
        began_at >= coalesce(max(last_at) over (
            partition by workload order by began_at asc, seen_by desc
            rows between unbounded preceding and 1 preceding
        ), began_at);
