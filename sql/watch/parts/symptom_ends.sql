-- One row per symptom that lasted for a day or more and then ended: its first and last hour, and
-- the hour at which it came back. A symptom is a cause of misses, or the TTL in force: expiry is
-- judged by the TTL, since denser traffic ends it too, and that is no fix.
create or replace macro symptom_ends(hours) as table
    with touched as materialized (
        select
            columns('^(workload|provider|model|hour)$'),
            cause as symptom,
            sum(lost_tokens) as lost_tokens
        from all_losses
        where cause not in ('expired', 'compacted', 'model_switched', 'best_effort')
        group by all
        union all
        select
            columns('^(workload|provider|model|hour)$'),
            -- An hour that only reads is still under the TTL of the last write.
            last_value(case
                when long_write_tokens > 0 then 'long_ttl'
                when write_tokens > 0 then 'short_ttl'
                when read_tokens = 0 then 'off'
            end ignore nulls) over (partition by workload, provider, model order by hour)
                as symptom,
            tokens as lost_tokens
        from query_table(hours)
        qualify symptom != 'off'
    ),

    days as (
        select
            columns('^(workload|provider|model|day)$'),
            sum(tokens) as day_tokens,
            count(*) over (partition by workload, provider, model) as day_count
        from query_table(hours)
        group by workload, provider, model, day
    ),

    -- Only a symptom that matters, and that some day was free of, is worth following by the hour.
    candidates as materialized (
        select
            columns('^(workload|provider|model|symptom)$'),
            hash(text_hash(workload), provider, model, symptom) as series,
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
        group by all
        having
            dividing_share >= least_gain() * remaining_share()
            and (count(*) < max(day_count) or min(day_lost / day_tokens) < dividing_share)
    ),

    followed as (
        select
            columns('^(series|hour|day|tokens|known_requests|dividing_share)$'),
            coalesce(lost_tokens, 0) as lost,
            (lost / tokens - lag(lost / tokens) over in_order)
            * least(tokens, lag(tokens) over in_order) as step
        from query_table(hours)
        inner join candidates using (workload, provider, model)
        left join touched using (workload, provider, model, symptom, hour)
        window in_order as (partition by series order by hour)
    ),

    proofs as (
        select
            series,
            -- Losses come in lumps: a request, or a whole conversation. Steps between hours show
            -- their size, whatever the level.
            greatest(sum(step * step) / 2 / sum(lost), sum(tokens) / sum(known_requests)) as lump,
            greatest(fix_lumps() * lump, sum(dividing_share * tokens) / count(distinct day))
                as proof
        from followed
        group by series
    ),

    weighed as (
        select
            *,
            (lost - dividing_share * tokens) / proof as evidence,
            null::double as healthy
        from followed
        inner join proofs using (series)
    )

    select
        columns('^(workload|provider|model|symptom|last_hour)$'),
        first_hour as began_at,
        next_hour as reopened_at
    from spells(weighed)
    inner join candidates using (series)
    where last_hour - first_hour >= interval 23 hour;
