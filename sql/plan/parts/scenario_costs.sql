-- What the parts cost in each scenario: a policy, and a list of the faults that are `ended`. A part
-- keeps its observed read unless the scenario touches it, so the model's error is never a saving.
create or replace macro scenario_costs(parts, scenario_table) as table
    with placed as (
        select
            classes.*,
            scenarios.mended,
            scenarios.policy,
            scenarios.head_seconds > scenarios.tail_seconds as is_split,
            list_has_all(scenarios.ended, classes.faults) as is_clear,
            if('unknown' in scenarios.ended, 1, 1 - classes.changing_share) as unchanged_share,
            case
                when classes.is_automatic or classes.caching = 'untimed' then null
                when classes.is_subagent and scenarios.subagent_seconds is not null
                    then scenarios.subagent_seconds
                when classes.part = 'head' then scenarios.head_seconds
                else scenarios.tail_seconds
            end as new_seconds,
            if(new_seconds is null, 0, scenarios.pings) as idle_pings,
            coalesce(new_seconds + idle_pings * ping_seconds(), ttl_seconds) as kept_seconds,
            classes.caching = 'moved' or (
                classes.caching != 'on' and new_seconds is not null
                and (scenarios.turns_on or classes.has_markers is true)
            ) as is_turned_on,
            case
                when not is_clear then classes.clear_gap_seconds
                when list_contains(classes.faults, 'paused') then 0
                when idle_pings > 0 then classes.mean_gap_seconds
                else classes.to_seconds
            end as age_seconds,
            case
                when scenarios.policy = 'off' then 0
                when is_turned_on or (classes.caching = 'on' and scenarios.moves_marker)
                    then classes.cacheable_tokens
                when classes.is_automatic then classes.part_tokens
                else classes.seen_read_tokens + classes.seen_write_tokens
            end as marked_tokens
        from part_classes(parts) as classes
        inner join query_table(scenario_table) as scenarios using (workload, provider, model)
    ),

    reread as (
        select
            *,
            is_turned_on or age_seconds > ttl_seconds or (is_clear and faults != []) as is_touched,
            case
                when age_seconds <= kept_seconds and is_touched
                    then
                        greatest(
                            least(marked_tokens, cacheable_tokens) * reliability * unchanged_share
                            - rounded_tokens,
                            if(promises_hits, seen_read_tokens, 0)
                        )
                -- A late hit under the TTL in force would also come about under a longer one.
                when kept_seconds < least(ttl_seconds, coalesce(age_seconds, to_seconds, 0)) then 0
                else seen_read_tokens
            end as readable_tokens,
            case
                when is_automatic then input_rate
                when new_seconds >= 3600 then long_write_rate
                when new_seconds is not null or is_turned_on then short_write_rate
                else seen_write_rate
            end as write_rate
        from placed
    ),

    repriced as (
        select
            *,
            least(readable_tokens, marked_tokens) as read_tokens,
            -- Each entry is pinged to the end of the idle time, less what a return spares.
            idle_pings * marked_tokens
            - if(marked_tokens > 0, greatest(idle_pings * renewed_tokens - pinged_tokens, 0), 0)
                as ping_tokens,
            if(
                is_split and new_seconds is not null,
                greatest(least(head_tokens, marked_tokens) - read_tokens, 0),
                0
            ) as long_tokens,
            (read_tokens - seen_read_tokens) * (write_rate - read_rate) as gain_usd,
            (part_tokens - marked_tokens) * input_rate
            + (marked_tokens - read_tokens - long_tokens) * write_rate
            + long_tokens * long_write_rate
            + (read_tokens + ping_tokens) * read_rate as part_usd
        from reread
    )

    select
        workload,
        provider,
        model,
        mended,
        policy,
        sum(part_usd) as input_usd,
        -- The cost if all the traffic had been like that of the last days, where those hold enough.
        sum(part_tokens) filter (is_recent) / sum(part_tokens) as recent_share,
        if(
            recent_share >= least_recent_share(),
            sum(part_usd) filter (is_recent) / recent_share,
            input_usd
        ) as recent_usd,
        coalesce(sum(gain_usd) filter (is_guess), 0) as guessed_usd,
        -- Taking the requests whose read changes to arrive at random.
        coalesce(sum(gain_usd ** 2 / part_requests), 0) as variance,
        coalesce(1 - sum(missed_tokens) filter (is_due) / sum(part_tokens) filter (is_due), 1)
            as reliability,
        weighted_mean(fitness, if(to_seconds is null, 0, part_tokens)) as fitness
    from repriced
    group by workload, provider, model, mended, policy;
