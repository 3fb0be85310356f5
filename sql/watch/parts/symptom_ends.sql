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

    -- Walk through the hours, gathering evidence against the state that holds, as a share of what
    -- would prove it wrong. At 1 the state has flipped, after the last hour at which there was none.
    walks as (
        select
            * exclude (each_hour),
            list_reduce(
                list_transform(each_hour, lambda one: {
                    'hour': one.hour,
                    'evidence': (one.lost - dividing_share * one.tokens) / proof,
                    'flips': []::timestamp[]
                }),
                lambda held, one: list_transform(
                    [held.evidence + one.evidence * if(len(held.flips) % 2 = 0, 1, -1)],
                    lambda evidence: case
                        when evidence <= 0 then { 'hour': one.hour, 'evidence': 0, 'flips': held.flips }
                        when evidence < 1 then { 'hour': held.hour, 'evidence': evidence, 'flips': held.flips }
                        else { 'hour': one.hour, 'evidence': 0, 'flips': held.flips || [held.hour] }
                    end
                )[1],
                { 'hour': each_hour[1].hour - interval 1 hour, 'evidence': 0::double, 'flips': []::timestamp[] }
            )['flips'] as flips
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
