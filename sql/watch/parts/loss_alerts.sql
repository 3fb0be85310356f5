-- One row per day on which a workload paid more for cache writes than its reads saved.
create or replace macro loss_alerts(hours) as table
    with model_days as (
        select
            workload,
            model,
            day,
            sum(write_requests) as writers,
            sum(tokens) as day_tokens,
            sum(read_tokens) as reads,
            sum(write_tokens) as writes,
            sum(write_premium_usd) as premium_usd,
            -sum(saved_usd) as loss_usd,
            sum(chance_variance(tokens, known_requests)) as variance,
            min(hour) filter (write_tokens > 0) as first_hour,
            max(hour) as last_hour,
            loss_usd <= 0 and sum(known_requests) >= few_requests() as is_good,
            -- Each day that clearly gains closes an episode.
            count(*) filter (is_good) over so_far as episode,
            min(min(hour)) filter (is_good) over from_now as ended_at,
            count(*) over from_now = 1 as is_last_day,
            -- A quiet day of a workload that gains on its busy ones is a weekend, not a fault.
            sum(known_requests) < lull_share() * avg(sum(known_requests)) over nearby
            and bool_or(is_good) over nearby as is_lull
        from query_table(hours)
        where tokens > 0 and day is not null
        group by workload, provider, model, day
        window
            so_far as (partition by workload, provider, model order by day),
            from_now as (partition by workload, provider, model order by day desc),
            nearby as (so_far range between 7 preceding and 7 following)
    )

    select distinct on (workload, day)
        day,
        workload,
        if(reads < writes * unread_share(), 'writes_without_reads', 'below_break_even') as kind,
        min(first_hour) over (partition by workload, model, episode) as began_at,
        ended_at,
        ended_at is null and is_recent(last_hour, if(is_last_day, watched_days(), recent_days()))
            as is_open,
        loss_usd as usd_per_day,
        reads / day_tokens as share,
        -- At this hit rate, the reads would pay for the writes that were left.
        (reads + writes) / day_tokens
        / (1 + (premium_usd - loss_usd) / nullif(reads, 0) / (premium_usd / writes)) as usual_share,
        writers as number,
        model as name,
        [if(reads = 0, 'no_reads', kind), if(loss_usd is null, null, 'premium')] as sentences
    from model_days
    where
        writers >= few_requests()
        and is_lull is not true
        and (loss_usd * 30 >= setting('min_saving_usd')) is not false
        and (
            kind = 'writes_without_reads'
            or (usual_share - share) * day_tokens >= loss_deviations() * sqrt(variance)
        )
    order by workload asc, day asc, loss_usd desc, model asc;
