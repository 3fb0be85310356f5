-- One row per day of a drop in a workload's hit rate.
create or replace macro drop_alerts(hours) as table
    with episodes as (
        select *
        from drop_episodes(hours)
        where is_costly(usd_per_day) is not false
    ),

    losses_around as (
        select
            episodes.workload,
            episodes.began_at,
            misses.cause,
            misses.detail,
            sum(if(misses.started_at >= episodes.began_at, misses.lost_tokens, 0)) as lost_during,
            sum(misses.lost_tokens) - lost_during as lost_before
        from misses
        inner join episodes
            on misses.workload = episodes.workload and misses.started_at < episodes.ended_at
        group by all
    ),

    -- Misses are known only within the window.
    tokens_around as (
        select
            episodes.workload,
            episodes.began_at,
            sum(watched.tokens) filter (watched.hour >= episodes.began_at) as tokens_during,
            sum(watched.tokens) filter (watched.hour < episodes.began_at) as tokens_before
        from query_table(hours) as watched
        inner join episodes
            on watched.workload = episodes.workload and watched.hour < episodes.ended_at
        where is_in_window(watched.last_at)
        group by all
    ),

    -- The leading cause is the one that grew most, which a chronic one did not.
    cause_growth as (
        select
            workload,
            began_at,
            cause,
            arg_max(detail, lost_during) as main_detail,
            sum(lost_during / tokens_during - coalesce(lost_before / tokens_before, 0)) as growth
        from losses_around
        inner join tokens_around using (workload, began_at)
        group by all
    ),

    causes as (
        select *
        from cause_growth
        inner join episodes using (workload, began_at)
        where growth >= (episodes.usual_hit_rate - episodes.hit_rate) / 5
        qualify
            row_number() over (partition by workload, began_at order by growth desc, cause asc) = 1
    )

    select
        unnest(episodes.days) as day,
        workload,
        'hit_rate_drop' as kind,
        concat(
            'Hit rate fell from ', percent_text(episodes.usual_hit_rate),
            ' to ', percent_text(episodes.hit_rate), ' on ', moment_text(began_at),
            if(episodes.has_ended, ' and recovered on ' || moment_text(episodes.ended_at), ''), '.',
            coalesce(
                ' Leading cause: ' || cause_text(causes.cause, causes.main_detail),
                ' The logs show no cause'
            ), '.',
            if(
                episodes.has_ended,
                ' It cost ' || usd_text(episodes.episode_usd) || ', at ',
                ' It costs '
            ) || usd_text(episodes.usd_per_day) || ' a day.'
        ) as message,
        began_at,
        causes.cause,
        episodes.usd_per_day,
        not episodes.has_ended and is_recent(episodes.ended_at) as is_open
    from episodes
    left join causes using (workload, began_at);
