-- A table like `link_totals`, as if its requests had gone to the model in `target`: a table of one
-- row, with provider, model, geo, token_ratio and the list of the faults that are `ended` first.
-- Nothing is observed there, so every read is left for `scenario_costs` to work out.
create or replace macro moved_totals(totals_table, target_table) as table
    with target as (
        select *
        from query_table(target_table)
        inner join cache_rules using (provider, model)
    ),

    compared as (
        select
            totals.*,
            target,
            target.min_tokens / target.token_ratio as least_tokens,
            totals.caching = 'on' and not totals.is_too_short
            and totals.mechanism = target.mechanism
            and not list_has_any(target.ended, ['after_varying_content', 'unmarked'])
                as keeps_markers,
            totals.read_tokens + totals.short_write_tokens + totals.long_write_tokens
            > totals.tokens / 2 as is_marked,
            -- A head that is too short alone is read only along with the rest.
            if(
                totals.end_tokens < least_tokens and totals.to_seconds is not null,
                totals.link_gap_seconds,
                0
            ) as link_seconds
        from query_table(totals_table) as totals
        cross join target
    ),

    moved as (
        select
            compared.* exclude (
                target, input_rate, read_rate, output_rate, write_rate, write_1h_rate,
                write_12h_rate, priced_tokens
            ) replace (
                target.provider as provider,
                target.model as model,
                target.geo as geo,
                'moved' as caching,
                'application' as layer,
                case
                    when keeps_markers and not is_marked then 'tail'
                    -- An implicit cache writes the whole prompt.
                    when part = 'tail' and (keeps_markers or target.mechanism = 'implicit')
                        then 'new'
                    when part = 'head' and end_tokens < least_tokens then 'conversation'
                    else part
                end as part,
                target.mechanism in ('none', 'unknown') or link_tokens < least_tokens
                    as is_too_short,
                if(change_detail::varchar in target.ended, null, change_detail) as change_detail,
                if(keeps_markers and marker_fault::varchar not in target.ended, marker_fault, null)
                    as marker_fault,
                if(
                    coalesce(detail, 'unknown') in target.ended,
                    nullif(cause, 'prefix_changed'),
                    cause
                ) as cause,
                nullif(break_cause, 'model_switched') as break_cause,
                is_rerouted and 'rerouted' not in target.ended as is_rerouted,
                is_concurrent and 'concurrent' not in target.ended as is_concurrent,
                if(link_seconds > to_seconds, link_seconds, to_seconds)
                    as to_seconds,
                if(link_seconds > to_seconds, link_seconds, gap_seconds) as gap_seconds,
                if(link_seconds > clear_gap_seconds, link_seconds, clear_gap_seconds)
                    as clear_gap_seconds,
                target.default_ttl_seconds as ttl_seconds,
                1 as reliability,
                -- Misses that a provider promises against are the workload's own, and move with it.
                if(compared.promises_hits and cause = 'unexplained', lost_tokens, 0)
                * target.token_ratio as lost_tokens,
                tokens * target.token_ratio as tokens,
                end_tokens * target.token_ratio as end_tokens,
                link_tokens * target.token_ratio as link_tokens,
                0 as read_tokens,
                0 as short_write_tokens,
                0 as long_write_tokens
            ),
            first_at as started_at,
            priced_tokens * target.token_ratio as prompt_tokens,
            null::bigint as context_tokens
        from compared
    )

    select
        * replace (
            coalesce(write_rate, input_rate) as short_write_rate,
            coalesce(write_1h_rate, write_12h_rate, write_rate, input_rate) as long_write_rate
        ),
        prompt_tokens as priced_tokens
    from priced(moved);
