-- One row per workload and day on which a drop shows. This is the one test: of all runs of hours
-- that end on that day, the one whose fall is least likely to be chance must pass it.
create or replace macro drop_onsets(compared) as table
    with noise as (
        select
            workload,
            day,
            -- Turns of a conversation hit and miss together, so hours vary more than coins do. And
            -- a workload that often has one bad hour now and then has a very bad one.
            greatest(
                avg(pow(usual_rate - hit_rate, 2) / variance),
                max(fall * abs(fall) / variance) * worst_hour_weight()
            ) as day_noise,
            greatest(quantile_cont(day_noise, noise_quantile()) over earlier, 1)
            * (1 + 3 / nullif(count(*) over earlier, 0)) as dispersion
        from query_table(compared)
        group by workload, day
        window earlier as (
            partition by workload order by day
            range between baseline_days() preceding and 1 preceding  -- noqa: PRS
        )
    ),

    hours as (
        select
            *,
            -- What happens at this hour every night, or every Sunday, is the routine.
            fall - greatest(median(fall) over nightly, min(fall) over weekly, 0) as net_fall,
            1 / (variance * dispersion) as weight
        from query_table(compared)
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

    -- No run stands out by more than its hours' squares added up, which spares most the search.
    last_hours as (
        select * from hours
        qualify
            sum(weight * pow(greatest(net_fall, 0), 2)) over (
                partition by workload order by hour
                range to_hours(drop_hours()) preceding  -- noqa: PRS
            ) >= pow(drop_deviations(), 2)
    ),

    runs as (
        select
            workload,
            last_hours.day,
            last_hours.hour as seen_by,
            hours.hour as began_at,
            hours.day as baseline_day,
            hours.dispersion,
            sum(hours.weight) over run as run_weight,
            sum(hours.weight * hours.net_fall) over run / run_weight as run_fall,
            sum(hours.weight * hours.usual_rate) over run / run_weight as run_usual,
            run_fall * sqrt(run_weight) as deviations
        from last_hours
        inner join hours using (workload)
        where date_diff('hour', hours.hour, last_hours.hour) between 0 and drop_hours()
        window run as (partition by workload, last_hours.hour order by hours.hour desc)
    )

    select distinct on (workload, day)
        workload,
        began_at,
        seen_by,
        baseline_day,
        dispersion,
        run_fall / run_usual as depth
    from runs
    where
        deviations >= drop_deviations()
        and run_fall >= least(steep_fall(), greatest(least_fall(), 1 - run_usual))
    order by workload asc, day asc, deviations desc, began_at asc, seen_by asc;
