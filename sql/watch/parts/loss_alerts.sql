-- One row per day on which a workload paid more for cache writes than its reads saved.
create or replace macro loss_alerts(hours) as table
    with model_days as (
        select
            workload,
            provider,
            model,
            day,
            sum(known_requests) as day_requests,
            sum(write_requests) as writers,
            sum(tokens) as day_tokens,
            sum(read_tokens) as reads,
            sum(write_tokens) as writes,
            sum(write_premium_usd) as premium_usd,
            -sum(saved_usd) as loss_usd,
            sum(chance_variance(tokens, known_requests)) as variance,
            min(hour) filter (write_tokens > 0) as first_hour,
            max(hour) as last_hour
        from query_table(hours)
        where tokens > 0 and day is not null
        group by all
    ),

    in_context as (
        select
            *,
            -- Reads save this much a token, and at this many they would pay for the writes left.
            (premium_usd - loss_usd) / nullif(reads, 0) as read_saving,
            premium_usd / nullif(writes, 0) as write_premium,
            (reads + writes) * write_premium / (write_premium + read_saving) as break_even_reads,
            -- A quiet day of a workload that gains over the week is a weekend, not a fault.
            day_requests < 0.8 * avg(day_requests) over nearby
            and sum(loss_usd) over nearby < 0 as is_lull,
            -- Each day that clearly gains closes an episode.
            count(*) filter (loss_usd <= 0 and day_requests >= 20) over (
                partition by workload, provider, model order by day
            ) as episode,
            max(day) filter (loss_usd <= 0 and day_requests >= 20) over (
                partition by workload, provider, model
            ) as last_good_day
        from model_days
        window nearby as (
            partition by workload, provider, model order by day
            range between interval 7 day preceding and interval 7 day following
        )
    ),

    losing_days as (
        select
            *,
            if(reads < writes / 100, 'writes_without_reads', 'below_break_even') as kind,
            min(first_hour) over (partition by workload, provider, model, episode) as began_at
        from in_context
        where
            writers >= 20
            and not coalesce(is_lull, false)
            and is_costly(loss_usd) is not false
            and (reads < writes / 100 or break_even_reads - reads >= 2 * sqrt(variance))
    )

    select
        day,
        workload,
        kind,
        concat(
            'On ', day, format(', {:,} requests', writers), ' to ' || model, ' wrote to the cache',
            case
                when reads = 0 then ' and none read from it.'
                when kind = 'writes_without_reads' then ', and under 1% was read back.'
                else
                    ', and the hit rate was ' || percent_text(reads / day_tokens) || ' where '
                    || percent_text(break_even_reads / day_tokens) || ' breaks even.'
            end,
            ' That cost ' || usd_text(loss_usd) || ' more than no caching.'
        ) as message,
        began_at,
        loss_usd as usd_per_day,
        coalesce(last_good_day < day, true) and is_recent(last_hour) as is_open
    from losing_days
    qualify row_number() over (partition by workload, day order by loss_usd desc, model asc) = 1;
