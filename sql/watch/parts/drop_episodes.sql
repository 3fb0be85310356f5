-- One row per drop in a workload's hit rate. There is one test, for its start and its end: the
-- running log-odds that the hours have fallen, by twice the least fall worth telling or more.
create or replace macro drop_episodes(hours) as table
    -- Noise and routine are measured against the days around, which a lasting drop takes with it.
    with dips as (
        select
            *,
            fall - median(fall) over (
                partition by workload order by hour
                range between interval 84 hour preceding and interval 84 hour following
            ) as dip
        from against_baseline(hours)
    ),

    noise as (
        select
            workload,
            day,
            -- Turns of a conversation hit and miss together, so hours vary more than coins do. And
            -- a workload that often has one bad hour now and then has a very bad one.
            greatest(avg(dip * dip / variance), max(dip * abs(dip) / variance)) as day_noise,
            greatest(quantile_cont(day_noise, noise_quantile()) over earlier, 1)
            * (1 + 3 / nullif(count(*) over earlier, 0)) as dispersion,
            sqrt(dispersion / max(sum(1 / variance)) over earlier) as daily_error
        from dips
        group by workload, day
        window earlier as (
            partition by workload order by day
            range between baseline_days() preceding and 1 preceding  -- noqa: PRS
        )
    ),

    weighed as materialized (
        select
            *,
            workload as series,
            -- What happens at this hour every night, or every Sunday, is the routine.
            greatest(median(dip) over nightly, min(dip) over weekly, 0) as routine,
            -- A fall within a day's noise may be the baseline's own luck, however long it lasts.
            least(usual_rate, greatest(
                least(steep_fall(), greatest(least_fall(), 1 - usual_rate)),
                daily_deviations() * daily_error
            )) as worth_telling,
            fall - routine - worth_telling as excess,
            1 / (variance * dispersion * drop_log_odds()) as weight,
            weight * excess * greatest(2 * worth_telling, excess / 2) as evidence,
            weight * 2 * worth_telling * worth_telling as healthy
        from dips
        inner join noise using (workload, day)
        window
            nightly as (
                partition by workload, hour(local_time(hour)) order by day
                range between baseline_days() preceding and 1 preceding  -- noqa: PRS
            ),
            weekly as (
                partition by workload, hour(local_time(hour)), dayofweek(day) order by day
                range between baseline_days() preceding and 1 preceding  -- noqa: PRS
            )
    ),

    -- After some weeks the lower rate is the workload's normal, and the drop has not ended.
    lasting as (
        select
            *,
            max(hour) over episode + interval 1 hour as last_at,
            date_diff('hour', min(hour) over episode, last_at) // 24 as whole_days
        from spells(weighed)
        inner join weighed using (series)
        where hour between first_hour and least(last_hour, first_hour + to_days(watched_days()))
        window episode as (partition by workload, first_hour)
    )

    select
        workload,
        min(hour) as began_at,
        last_at,
        (last_hour < last_at) is true as has_ended,
        list(distinct day) as days,
        weighted_avg(usual_rate, hour_tokens) as usual_hit_rate,
        weighted_avg(hit_rate, hour_tokens) as episode_hit_rate,
        sum(extra_usd) as episode_usd,
        -- Whole days, as traffic has a daily rhythm.
        sum(extra_usd) filter (hour >= last_at - to_days(whole_days)) / whole_days as daily_usd,
        sum(hour_tokens) as episode_tokens
    from lasting
    group by workload, last_hour, last_at, whole_days;
