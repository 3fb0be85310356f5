-- One row per day of a drop in a workload's hit rate.
create or replace macro drop_alerts(hours) as table
    with episodes as materialized (select * from drop_episodes(hours)),

    around as (
        select
            workload,
            began_at,
            sum(tokens) filter (hour >= began_at) as tokens_during,
            sum(tokens) filter (hour < began_at) as tokens_before,
            sum(tokens) filter (hour >= episodes.last_at - interval 1 day) as last_day_tokens
        from query_table(hours)
        inner join episodes using (workload)
        where hour >= began_at - to_days(baseline_days()) and hour < episodes.last_at
        group by all
    ),

    -- The leading cause is the one that grew most, which a chronic one did not.
    causes as (
        select distinct on (workload, began_at)
            workload,
            began_at,
            cause,
            arg_max(detail, lost_tokens) filter (hour >= began_at) as main_detail,
            sum(lost_tokens / if(hour >= began_at, tokens_during, -tokens_before)) as growth
        from all_losses
        inner join episodes using (workload)
        inner join around using (workload, began_at)
        where hour >= began_at - to_days(baseline_days()) and hour < last_at
        group by workload, began_at, cause
        having growth >= any_value(usual_hit_rate - episode_hit_rate) * leading_share()
        order by workload asc, began_at asc, growth desc, cause asc
    )

    select
        unnest(days) as day,
        workload,
        'hit_rate_drop' as kind,
        began_at,
        if(has_ended, last_at, null) as ended_at,
        not has_ended and is_recent(began_at, watched_days()) as is_open,
        cause,
        coalesce(daily_usd, episode_usd / episode_tokens * last_day_tokens) as usd_per_day,
        episode_usd as usd,
        usual_hit_rate as usual_share,
        episode_hit_rate as share,
        main_detail as detail,
        [
            if(has_ended, 'recovered', 'fell'),
            case
                when coalesce(cause, 'unexplained') = 'unexplained' then 'no_cause'
                when coalesce(detail, 'unknown') = 'unknown' then 'cause'
                else 'detailed_cause'
            end,
            if(usd_per_day is null, null, if(has_ended, 'cost', 'costs'))
        ] as sentences
    from episodes
    inner join around using (workload, began_at)
    left join causes using (workload, began_at)
    where (usd_per_day * 30 >= setting('min_saving_usd')) is not false;
