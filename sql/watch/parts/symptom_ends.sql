-- One row per symptom that lasted for a day or more and then ended: its first and last hour, and
-- the hour at which it came back.
create or replace macro symptom_ends(hours) as table
    with touched as materialized (
        select
            *,
            hash(workload, provider, model, symptom) as series
        from symptoms(hours)
    ),

    days as (
        select
            workload,
            provider,
            model,
            day,
            sum(tokens) as day_tokens,
            count(*) over (partition by workload, provider, model) as day_count
        from query_table(hours)
        group by workload, provider, model, day
    ),

    -- Only a symptom that matters, and that some day was free of, is worth following by the hour.
    candidates as materialized (
        select
            series,
            any_value(columns('^(workload|provider|model|symptom)$')),
            weighted_avg(day_lost / day_tokens, day_lost) * remaining_share() as dividing_share
        from (
            select
                * exclude (hour, lost_tokens),
                local_day(hour) as day,
                sum(lost_tokens) as day_lost
            from touched
            group by all
        )
        inner join days using (workload, provider, model, day)
        group by series
        having
            dividing_share >= least_gain() * remaining_share()
            and (count(*) < max(day_count) or min(day_lost / day_tokens) < dividing_share)
    ),

    weighed as (
        select
            series,
            hour,
            day,
            tokens,
            known_requests,
            coalesce(lost_tokens, 0) as lost,
            lost - dividing_share * tokens as excess,
            dividing_share,
            (lost / tokens - lag(lost / tokens) over in_order)
            * least(tokens, lag(tokens) over in_order) as step,
            (excess > 0) is distinct from lead(excess > 0) over in_order as ends_run,
            sum(excess) over in_order as excess_so_far
        from query_table(hours)
        inner join candidates using (workload, provider, model)
        left join touched using (series, hour)
        window in_order as (partition by series order by hour)
    ),

    walks as (
        select
            series,
            -- Losses come in lumps: a request, or a whole conversation. Steps between hours show
            -- their size, whatever the level.
            greatest(sum(step * step) / 2 / sum(lost), sum(tokens) / sum(known_requests)) as lump,
            greatest(fix_lumps() * lump, sum(dividing_share * tokens) / count(distinct day))
                as proof,
            -- Hours in a row that point the same way make one step.
            list(hour order by hour) filter (ends_run) as turn_hours,
            list(excess_so_far order by hour) filter (ends_run) as totals,
            min(hour) - interval 1 hour as before_all
        from weighed
        group by series
    ),

    walked as (
        select
            series,
            []::timestamp[] as no_flips,
            list_zip(turn_hours, totals, [0] || totals, true) as turns,
            list_transform(turns, lambda turn: struct_pack(
                hour := turn[1],
                evidence := (turn[2] - turn[3]) / proof,
                flips := no_flips
            )) as steps,
            struct_pack(hour := before_all, evidence := 0::double, flips := no_flips) as absent,
            list_reduce(steps, lambda held, one: weigh_step(held, one), absent)  -- noqa: PRS
                as outcome,
            outcome['flips'] as flips
        from walks
    )

    select
        workload,
        provider,
        model,
        symptom,
        flips[place - 1] + interval 1 hour as began_at,
        flips[place] as last_hour,
        flips[place + 1] + interval 1 hour as reopened_at
    from walked
    inner join candidates using (series)
    cross join unnest(generate_series(2, len(flips), 2)) as places (place)
    where last_hour - began_at >= interval 23 hour;
