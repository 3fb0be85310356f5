-- What the parts cost in each scenario: a policy, and in `mended` the bits of the faults that are
-- ended. Bit 1 stands for those that have stopped. A part keeps its observed read unless the
-- scenario touches it, so the model's error never shows as a saving.
create or replace macro scenario_costs(parts, scenario_table) as table
    with classes as (
        select
            workload,
            provider,
            model,
            part,
            is_link,
            caching,
            is_automatic,
            is_subagent,
            is_guess,
            lost_tokens > 0 as is_missed,
            has_markers,
            faults,
            ttl_seconds,
            to_seconds,
            clear_gap_seconds,
            input_rate,
            read_rate,
            short_write_rate,
            long_write_rate,
            promises_hits,
            -- What markers in the right places would take in, within the model's least and most.
            sum(
                case
                    when part = 'tail' or is_too_short then 0
                    -- The first request to reach the minimum writes what was too short before.
                    when part = 'new' and link_tokens < min_tokens then end_tokens * requests
                    when end_tokens > max_tokens
                        then greatest(tokens - (end_tokens - max_tokens) * requests, 0)
                    else tokens
                end
            ) as cacheable_tokens,
            sum(tokens) as part_tokens,
            sum(requests) as part_requests,
            sum(read_tokens) as seen_read_tokens,
            sum(write_tokens) as seen_write_tokens,
            coalesce(
                sum(write_tokens * miss_rate) / nullif(sum(write_tokens), 0), max(miss_rate)
            ) as seen_write_rate,
            sum(tokens * reliability) / nullif(sum(tokens), 0) as measured_reliability,
            sum(tokens * gap_seconds) / nullif(sum(tokens), 0) as mean_gap_seconds,
            sum(requests * link_tokens) as linked_tokens,
            -- Reads in steps fall a little short, and no fix changes that.
            sum(if(caching = 'automatic' and lost_tokens = 0 and read_tokens > 0, unread_tokens, 0))
                as rounded_tokens,
            sum(
                case
                    when caching != 'moved' then lost_tokens
                    when promises_hits then if(cause = 'unexplained', lost_tokens, 0)
                    else tokens * (1 - reliability)
                end
            ) as missed_tokens,
            sum(if(part != 'head' and end_tokens * requests < tokens + 1, requests, 0))
                as headed_requests
        from query_table(parts)
        group by all
    ),

    -- The workload's own record corrects its model's: its misses may be of its own making.
    tried as (
        select
            *,
            if(promises_hits, 1, measured_reliability) as usual_reliability,
            caching in ('on', 'automatic', 'moved') and faults = [] and cacheable_tokens > 0
            and to_seconds <= ttl_seconds as is_due,
            sum(if(is_due, part_requests, 0)) over alike as trials,
            sum(if(is_due, part_tokens - missed_tokens, 0)) over alike
            / nullif(sum(if(is_due, part_tokens * usual_reliability, 0)) over alike, 0) as record,
            sum(if(part = 'head', cacheable_tokens, 0)) over own
            / nullif(sum(if(part = 'head', part_requests, 0)) over own, 0) as head_tokens,
            -- Requests that cache only their head keep each other alive. Others each need pings.
            sum(if(part = 'new' and linked_tokens > 0, cacheable_tokens, 0)) over own
            < worthwhile_share() * sum(if(part = 'head', part_tokens, 0)) over own as is_one_thread
        from classes
        window
            own as (partition by workload, provider, model),
            alike as (partition by workload, provider, model, part = 'head')
    ),

    rated as (
        select
            *,
            coalesce((trials * record + 1) / (trials + 1), 1) as fitness,
            least(usual_reliability * fitness, 1) as reliability
        from tried
    ),

    placed as (
        select
            rated.*,
            scenarios.mended,
            scenarios.policy,
            scenarios.pings,
            scenarios.head_seconds > scenarios.tail_seconds as is_split,
            list_has_all(scenarios.ended, rated.faults) as is_clear,
            case
                when rated.is_automatic or rated.caching = 'untimed' then null
                when rated.is_subagent then coalesce(scenarios.subagent_seconds, scenarios.tail_seconds)
                when rated.part = 'head' then scenarios.head_seconds
                else scenarios.tail_seconds
            end as new_seconds,
            rated.caching = 'moved' or coalesce(
                rated.caching != 'on' and new_seconds is not null
                and (scenarios.turns_on or rated.has_markers),
                false
            ) as is_turned_on,
            coalesce(new_seconds + scenarios.pings * ping_seconds(), rated.ttl_seconds)
                as kept_seconds,
            case
                when not is_clear then rated.clear_gap_seconds
                when list_contains(rated.faults, 'paused') then 0
                when scenarios.pings > 0 then rated.mean_gap_seconds
                else rated.to_seconds
            end as age_seconds,
            case
                when scenarios.policy = 'off' then 0
                when is_turned_on or (rated.caching = 'on' and scenarios.moves_marker)
                    then rated.cacheable_tokens
                when rated.is_automatic then greatest(rated.cacheable_tokens, rated.seen_read_tokens)
                else rated.seen_read_tokens + rated.seen_write_tokens
            end as marked_tokens
        from rated
        inner join query_table(scenario_table) as scenarios using (workload, provider, model)
    ),

    repriced as (
        select
            *,
            least(
                case
                    when age_seconds <= kept_seconds
                        then
                            if(
                                is_turned_on or age_seconds > ttl_seconds
                                or (is_clear and faults != []),
                                if(
                                    promises_hits,
                                    greatest(marked_tokens * reliability, seen_read_tokens),
                                    marked_tokens * reliability - rounded_tokens
                                ),
                                seen_read_tokens
                            )
                    -- A late hit under the TTL in force would also come about under a longer one.
                    when kept_seconds < ttl_seconds and coalesce(age_seconds, to_seconds) > kept_seconds
                        then 0
                    else seen_read_tokens
                end,
                marked_tokens
            ) as read_tokens,
            case
                when is_automatic then input_rate
                when new_seconds >= 3600 then long_write_rate
                when new_seconds is not null or is_turned_on then short_write_rate
                else seen_write_rate
            end as write_rate,
            -- Each entry is pinged to the end of the idle time, less what a return spares.
            if(new_seconds is null, 0, pings * marked_tokens) - if(
                is_link and marked_tokens > 0 and new_seconds is not null
                and (part != 'head' or is_one_thread),
                greatest(pings - greatest(mean_gap_seconds / ping_seconds() - 0.5, 0), 0)
                * linked_tokens,
                0
            ) as ping_tokens,
            (read_tokens - seen_read_tokens) * (write_rate - read_rate) as gain_usd
        from placed
    )

    select
        workload,
        provider,
        model,
        mended,
        policy,
        sum(
            (part_tokens - marked_tokens) * input_rate
            + (marked_tokens - read_tokens) * write_rate
            + (read_tokens + ping_tokens) * read_rate
            -- A part that opens its prompt has the head in it.
            + if(
                is_split and new_seconds is not null,
                greatest(least(headed_requests * coalesce(head_tokens, 0), marked_tokens) - read_tokens, 0)
                * (long_write_rate - short_write_rate),
                0
            )
        ) as input_usd,
        coalesce(sum(gain_usd) filter (is_guess), 0) as guessed_usd,
        -- Taking the requests whose read changes to arrive at random.
        coalesce(sum(gain_usd ** 2 / part_requests), 0) as variance,
        coalesce(
            1 - sum(missed_tokens) filter (is_due) / nullif(sum(part_tokens) filter (is_due), 0), 1
        ) as reliability,
        min(fitness) filter (part in ('conversation', 'prefix') or is_link) as fitness
    from repriced
    group by all;
