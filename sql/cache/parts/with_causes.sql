-- Every row of a table of renamed sums or losses, with the cause of what it failed to read.
-- Evidence comes first, then a factor that the log shows to matter, then a guess from the counts.
create or replace macro with_causes(table_name) as table
    with ruled as (
        select
            sums.*,
            if(effects.is_beyond_chance, effects.factor, null) as shown_factor,
            if(effects.is_beyond_chance, effects.factor_cause, null) as factor_cause,
            effects.factor_detail,
            if(sums.sign = 'always_rewritten', changes.shown_change, null) as shown_change,
            ruled_cause(
                -- Nobody knows whether an unlisted model has a switch, but no cache reads a change.
                if(mechanism = 'unknown' and change_detail is not null, 'on', sums.caching),
                sums.gap_seconds,
                sums.clear_gap_seconds,
                if(sums.caching = 'off', sums.ttl_seconds, sums.life_seconds),
                sums.break_cause,
                sums.is_too_short,
                sums.change_detail,
                sums.marker_fault,
                if(sums.is_rerouted and effects.is_cleared is not true, true, null),
                sums.is_concurrent
            ) as ruled_cause
        from with_caches(table_name) as sums
        left join factor_effects as effects
            on
                sums.workload = effects.workload
                and sums.provider is not distinct from effects.provider
                and sums.model is not distinct from effects.model
                and sums.factors = effects.factors
        left join shown_changes as changes
            on
                sums.workload = changes.workload
                and sums.provider is not distinct from changes.provider
                and sums.model is not distinct from changes.model
    ),

    caused as (
        select
            *,
            ruled_cause is null and factor_cause is null as is_open,
            case
                when not (is_missed or (is_too_short and caching = 'off')) or mechanism = 'none'
                    then null
                -- The sizes may be equal by chance.
                when is_guess and evidence = 'tokens' and gap_seconds > ttl_seconds
                    then 'unexplained'
                when not is_open then coalesce(ruled_cause, factor_cause)
                when sign = 'marked_too_late' then 'breakpoint'
                when sign is not null and shown_factor is null then 'prefix_changed'
                when evidence = 'body' and not promises_hits then 'best_effort'
                when evidence = 'body' and change_detail is not null then 'prefix_changed'
                else 'unexplained'
            end as cause
        from ruled
    )

    select
        * exclude (
            shown_factor, shown_change, factor_cause, factor_detail, ruled_cause, is_open
        ) replace (
            is_guess or (is_open and cause in ('breakpoint', 'prefix_changed')) is true as is_guess,
            case
                when cause = 'prefix_changed' and ruled_cause is null and shown_factor = 'version'
                    then 'version'
                when cause in ('breakpoint', 'prefix_changed') and (is_open or sign = 'shrank')
                    then sign
            end as sign,
            coalesce(
                change_detail,
                shown_change,
                if(sign in ('always_rewritten', 'fell_back'), 'unknown', null)
            ) as change_detail,
            coalesce(marker_fault, if(sign = 'marked_too_late', 'after_varying_content', null))
                as marker_fault
        ),
        case cause
            when 'prefix_changed'
                then coalesce(
                    nullif(change_detail, 'unknown'), if(is_open, shown_change, factor_detail)
                )
            when 'breakpoint' then coalesce(marker_fault, 'after_varying_content')
            when 'not_enabled' then if(has_markers, 'markers_dropped', null)
        end as detail,
        case
            when cause in ('rerouted', 'prefix_changed', 'best_effort', 'unexplained')
                then shown_factor
        end as factor
    from caused;
