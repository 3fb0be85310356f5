-- One row per day on which a workload's dollars are incomplete, or in doubt.
create or replace macro price_alerts(hours) as table
    with days as (
        select
            day,
            workload,
            sum(unpriced_requests) as number,
            string_agg(distinct model, ', ' order by model) filter (unpriced_requests > 0) as name,
            sum(doubtful_usd) as usd,
            usd / sum(total_usd) as share,
            min(hour) as first_hour,
            max(hour) as last_hour,
            unnest(['unpriced_model', 'doubtful_usd']) as kind
        from query_table(hours)
        group by day, workload
    )

    select
        * exclude (first_hour, last_hour),
        min(first_hour) over (partition by workload, kind) as began_at,
        is_recent(last_hour, recent_days()) is not false as is_open,
        if(kind = 'doubtful_usd', usd, null) as usd_per_day,
        [
            if(kind = 'unpriced_model' and name is null, 'no_model', kind)
            || if(day is null, '_untimed', ''),
            kind || '_step'
        ] as sentences
    from days
    where if(kind = 'unpriced_model', number > 0, usd > 0 and share >= doubtful_share());
