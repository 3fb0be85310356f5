-- A table like `link_totals`, as if its requests had gone to the model in `target`: a table of one
-- row, with provider, model, geo, token_ratio and the list of the faults that are `ended` first.
-- Nothing is observed there, so every read is left for `scenario_costs` to work out.
create or replace macro moved_totals(totals, target) as table
    with moved as (
        select
            totals.* exclude ( -- noqa: AM04
                input_rate, read_rate, short_write_rate, long_write_rate, output_rate, priced_tokens
            )
            replace (target.provider as provider, target.model as model, target.geo as geo),
            totals.first_at as started_at,
            totals.priced_tokens * target.token_ratio as prompt_tokens,
            null::bigint as context_tokens,
            target.token_ratio,
            target.ended,
            rules.mechanism,
            rules.min_tokens / target.token_ratio as least_tokens,
            rules.default_ttl_seconds,
            totals.caching = 'on' and not totals.is_too_short
            and own_rules.mechanism = rules.mechanism
            and not list_has_any(target.ended, ['after_varying_content', 'unmarked'])
                as keeps_markers,
            totals.read_tokens + totals.short_write_tokens + totals.long_write_tokens
            > totals.tokens / 2 as is_marked,
            -- A head that is too short alone is read only along with the rest.
            totals.end_tokens < least_tokens and totals.gap_seconds is not null as is_short_head
        from query_table(totals) as totals
        cross join query_table(target) as target
        inner join cache_rules as rules
            on target.provider = rules.provider and target.model = rules.model
        left join cache_rules as own_rules
            on totals.provider = own_rules.provider and totals.model = own_rules.model
    ),

    relinked as (
        select
            * replace (
                if(is_short_head, link_gap_seconds, to_seconds) as to_seconds,
                if(is_short_head, link_gap_seconds, gap_seconds) as gap_seconds,
                case
                    when clear_gap_seconds is null then null
                    when is_short_head then greatest(clear_gap_seconds, link_gap_seconds)
                    else clear_gap_seconds
                end as clear_gap_seconds
            )
        from priced(moved)
    )

    select
        relinked.* exclude (mechanism) replace (
            'moved' as caching,
            'application' as layer,
            case
                when keeps_markers and not is_marked then 'tail'
                -- An implicit cache writes the whole prompt.
                when part = 'tail' and (keeps_markers or mechanism = 'implicit') then 'new'
                else part
            end as part,
            mechanism = 'none'
            or if(part in ('new', 'tail'), end_tokens, link_tokens) < least_tokens as is_too_short,
            if(change_detail in ended, null, change_detail) as change_detail,
            if(marker_fault in ended or not keeps_markers, null, marker_fault) as marker_fault,
            is_rerouted and 'rerouted' not in ended as is_rerouted,
            is_concurrent and 'concurrent' not in ended as is_concurrent,
            -- A cache with no TTL to choose lives as long as it was measured to.
            if(mechanism = 'automatic', relinked.to_seconds, default_ttl_seconds) as ttl_seconds,
            if(
                mechanism = 'automatic',
                coalesce(measured.read_share, (relinked.to_seconds <= default_ttl_seconds)::double),
                1
            ) as reliability,
            tokens * token_ratio as tokens,
            lost_tokens * token_ratio as lost_tokens,
            end_tokens * token_ratio as end_tokens,
            link_tokens * token_ratio as link_tokens,
            0 as read_tokens,
            0 as short_write_tokens,
            0 as long_write_tokens,
            tokens * token_ratio * input_rate as input_usd
        ),
        coalesce(write_rate, input_rate) as short_write_rate,
        coalesce(write_1h_rate, write_12h_rate, write_rate, input_rate) as long_write_rate
    from relinked
    left join (
        select
            provider,
            model,
            to_seconds,
            arg_max(read_share, requests) as read_share
        from cache_lifetimes
        group by all
    ) as measured using (provider, model, to_seconds);
