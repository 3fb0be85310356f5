-- A table like `plan_parts`, summed over all that no scenario tells apart, with the share of each
-- class that would be read if it were warm and had no fault.
create or replace macro part_classes(parts) as table
    with classes as (
        select
            traffic,
            if(part in ('prefix', 'conversation'), 'prefix', part) as place,
            is_link,
            caching,
            is_automatic,
            is_subagent,
            is_guess,
            is_recent,
            has_markers,
            faults,
            ttl_seconds,
            -- Within the shortest TTL, all gaps are alike.
            if(to_seconds < shortest_ttl_seconds(), shortest_ttl_seconds(), to_seconds) as age,
            if(clear_gap_seconds < shortest_ttl_seconds(), 0, clear_gap_seconds) as clear_age,
            hash(traffic, geo, tier, input_rate) as tariff,
            input_rate,
            read_rate,
            write_rate,
            long_write_rate,
            promises_hits,
            lost_tokens > 0 as is_missed,
            -- What markers in the right places would take in, within the model's least and most.
            sum(
                case
                    when part = 'tail' and keeps_tail then write_tokens
                    when part = 'tail' or is_too_short then 0
                    -- The first request to reach the minimum writes what was too short before.
                    when part = 'new' and link_tokens < min_tokens then end_tokens * requests
                    when end_tokens > max_tokens
                        then greatest(tokens - (end_tokens - max_tokens) * requests, 0)
                    else tokens
                end
            ) as cacheable_tokens,
            sum(tokens::double) as part_tokens,
            sum(requests::double) as part_requests,
            sum(read_tokens::double) as seen_read_tokens,
            sum(write_tokens::double) as seen_write_tokens,
            coalesce(weighted_mean(miss_rate, write_tokens), max(miss_rate)) as seen_write_rate,
            weighted_mean(reliability, tokens) as usual_reliability,
            weighted_mean(gap_seconds, tokens) as mean_gap_seconds,
            sum(if(is_renewed, requests * link_tokens, 0)) as renewed_tokens,
            sum(if(is_renewed, requests * link_tokens * gap_pings, 0)) as pinged_tokens,
            sum(lost_tokens::double) as missed_tokens,
            sum(end_tokens * requests - tokens) as tokens_before
        from query_table(parts)
        group by all
    ),

    -- A projection is made at the prices in force when the window ends.
    tariffs as (
        select
            hash(traffic, geo, tier, input_rate) as tariff,
            any_value(columns('^(provider|model|geo|tier)$')),
            min(priced_tokens) as prompt_tokens,
            null::bigint as context_tokens,
            setting('ends_at')::date + min(first_at)::time as started_at
        from query_table(parts)
        group by tariff
    ),

    latest as (
        select
            tariff,
            input_rate as latest_rate
        from priced(tariffs)
    ),

    tried as (
        select
            *,
            place = 'head' as is_head,
            (caching in ('on', 'automatic') or (caching = 'moved' and promises_hits))
            and is_link and cacheable_tokens > 0 and age <= ttl_seconds as is_in_time,
            is_in_time and faults = '' as is_due,
            caching = 'automatic' and is_link and not is_missed and seen_read_tokens > 0
                as is_rounded
        from classes
    ),

    records as (
        select
            traffic,
            is_head,
            -- The workload's own record corrects its model's: its misses may be of its own making.
            coalesce(sum(part_requests) filter (is_due), 0) as trials,
            sum(part_tokens - missed_tokens) filter (is_due)
            / nullif(sum(part_tokens * usual_reliability) filter (is_due), 0) as record,
            coalesce((trials * record + 1) / (trials + 1), 1) as fitness,
            -- Counts show a changing prefix only inside the TTL. It spoils later reads as often.
            sum(missed_tokens) filter (is_in_time and faults = 'unknown')
            / nullif(sum(part_tokens) filter (is_in_time and faults in ('', 'unknown')), 0)
                as changing_share,
            -- Reads in steps fall a little short, and no fix changes that.
            sum(sum(part_tokens - seen_read_tokens) filter (is_rounded)) over own
            / sum(sum(part_requests) filter (is_rounded)) over own as shortfall_tokens,
            sum(sum(cacheable_tokens) filter (is_head and is_link)) over own
            / sum(sum(part_requests) filter (is_head and is_link)) over own as head_size
        from tried
        group by traffic, is_head
        window own as (partition by traffic)
    )

    select
        *,
        least(usual_reliability * fitness, 1) as reliability,
        coalesce(if(is_link, part_requests * shortfall_tokens, 0), 0) as rounded_tokens,
        -- A part that begins early in its prompt has some of the head in it.
        coalesce(if(is_head, 0, part_requests * head_size), 0) - tokens_before as head_tokens
    from tried
    inner join records using (traffic, is_head)
    inner join latest using (tariff);
