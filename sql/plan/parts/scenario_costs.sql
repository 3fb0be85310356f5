-- What the parts cost in each scenario: a policy, and a list of the faults that are `ended`. A part
-- keeps its observed read unless the scenario touches it, so the model's error is never a saving.
create or replace macro scenario_costs(parts, scenario_table) as table
    with placed as (
        select
            *,
            faults = '' or list_has_all(ended, string_split(faults, ',')) as is_clear,
            case
                when is_automatic or caching = 'untimed' then null
                when is_subagent and subagent_seconds is not null then subagent_seconds
                else if(is_head, head_seconds, tail_seconds)
            end as new_seconds
        from part_classes(parts)
        inner join query_table(scenario_table) using (traffic)
    ),

    marked as (
        select
            *,
            if(new_seconds is null, 0, pings) as idle_pings,
            coalesce(new_seconds + pings * ping_seconds(), ttl_seconds) as kept_seconds,
            caching = 'moved'
            or (caching != 'on' and new_seconds is not null and (turns_on or has_markers is true))
                as is_turned_on,
            case
                when not is_clear then clear_age
                when faults like '%paused' then 0
                when idle_pings > 0 then mean_gap_seconds
                else age
            end as age_seconds,
            case
                when policy = 'off' then 0
                when is_turned_on or (caching = 'on' and moves_marker) then cacheable_tokens
                when is_automatic then part_tokens
                else seen_read_tokens + seen_write_tokens
            end as marked_tokens
        from placed
    ),

    reread as (
        select
            *,
            is_turned_on or age_seconds > ttl_seconds or (is_clear and faults != '') as is_touched,
            least(marked_tokens, cacheable_tokens) * reliability
            * if(steadies_prefix, 1, 1 - coalesce(changing_share, 0))
            - rounded_tokens as warm_tokens,
            least(marked_tokens, case
                when age_seconds <= kept_seconds and is_touched
                    then greatest(warm_tokens, if(promises_hits, seen_read_tokens, 0))
                -- A late hit under the TTL in force would also come about under a longer one.
                when kept_seconds < least(ttl_seconds, coalesce(age_seconds, age, 0)) then 0
                else seen_read_tokens
            end) as read_tokens,
            case
                when is_automatic then input_rate
                when new_seconds is null and not is_turned_on then seen_write_rate
                when new_seconds = long_ttl_seconds then long_write_rate
                else coalesce(input_rate * other_multiple, write_rate, input_rate)
            end as new_write_rate
        from marked
    ),

    repriced as (
        select
            *,
            -- Each entry is pinged to the end of the idle time, less what a return spares.
            idle_pings * marked_tokens
            - if(marked_tokens > 0, greatest(idle_pings * renewed_tokens - pinged_tokens, 0), 0)
                as ping_tokens,
            if(
                head_seconds > tail_seconds and new_seconds is not null,
                greatest(least(head_tokens, marked_tokens) - read_tokens, 0),
                0
            ) as long_tokens,
            (read_tokens - seen_read_tokens) * (new_write_rate - read_rate) as gain_usd,
            (part_tokens - marked_tokens) * input_rate
            + (marked_tokens - read_tokens) * new_write_rate
            + long_tokens * (long_write_rate - new_write_rate)
            + (read_tokens + ping_tokens) * read_rate as part_usd
        from reread
    )

    select
        traffic,
        mended,
        position,
        sum(part_usd) as usd,
        sum(part_usd * coalesce(latest_rate / nullif(input_rate, 0), 1)) as latest_usd,
        -- The cost if all the traffic had been like that of the last days, where those hold enough.
        sum(if(is_recent, part_tokens, 0)) / sum(part_tokens) as recent_share,
        if(
            recent_share >= least_recent_share(),
            sum(if(is_recent, part_usd, 0)) / recent_share,
            usd
        ) as recent_usd,
        sum(if(is_guess, gain_usd, 0)) as guessed_usd,
        -- Taking the requests whose read changes to arrive at random.
        coalesce(sum(gain_usd * gain_usd / part_requests), 0) as variance,
        coalesce(1 - sum(if(is_due, missed_tokens, 0)) / sum(if(is_due, part_tokens, null)), 1)
            as reliability,
        weighted_mean(fitness, if(age is null, 0, part_tokens)) as fitness
    from repriced
    group by traffic, mended, position;
