-- One row per symptom that lasted for a day or more and then ended: its first and last hour, and
-- the last hour before it came back.
create or replace macro symptom_ends(hours) as table
    with shares as (
        select
            *,
            sum(lost_tokens) over whole_day / sum(tokens) over whole_day as day_share,
            lost_tokens / tokens - lag(lost_tokens / tokens) over in_order as step,
            least(tokens, lag(tokens) over in_order) as step_tokens
        from symptoms(hours)
        window
            whole_day as (partition by workload, provider, model, symptom, day),
            in_order as (partition by workload, provider, model, symptom order by hour)
    ),

    series as (
        select
            workload,
            provider,
            model,
            symptom,
            weighted_avg(day_share, lost_tokens) * remaining_share() as dividing_share,
            -- Losses come in lumps: a request, or a whole conversation. Steps between hours show
            -- their size, whatever the level.
            greatest(
                sum(pow(step * step_tokens, 2)) / 2 / sum(lost_tokens),
                sum(tokens) / sum(known_requests)
            ) as lump,
            greatest(fix_lumps() * lump, dividing_share * sum(tokens) / count(distinct day))
                as proof,
            list({ 'hour': hour, 'lost': lost_tokens, 'tokens': tokens } order by hour) as each_hour
        from shares
        group by workload, provider, model, symptom
        having sum(lost_tokens) > proof and min(day_share) < dividing_share
    ),

    walks as (
        select
            * exclude (each_hour),
            []::timestamp[] as no_flips,
            list_transform(each_hour, lambda one: struct_pack(
                hour := one['hour'],
                evidence := (one['lost'] - dividing_share * one['tokens']) / proof,
                flips := no_flips
            )) as steps,
            struct_pack(
                hour := steps[1]['hour'] - interval 1 hour, evidence := 0::double, flips := no_flips
            ) as absent,
            list_reduce(steps, lambda held, one: weigh_hour(held, one), absent)  -- noqa: PRS
                as walked,
            walked['flips'] as flips
        from series
    )

    select
        workload,
        provider,
        model,
        symptom,
        flips[place - 1] + interval 1 hour as began_at,
        flips[place] as last_hour,
        flips[place + 1] + interval 1 hour as reopened_at
    from walks
    cross join unnest(generate_series(2, len(flips), 2)) as places (place)
    where last_hour - began_at >= interval 23 hour;
