-- A table like `plan_parts`, summed over all that no scenario tells apart, with the share of each
-- class that would be read if it were warm and had no fault.
create or replace macro part_classes(parts) as table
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
            is_recent,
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
            sum(tokens) as part_tokens,
            sum(requests) as part_requests,
            sum(read_tokens) as seen_read_tokens,
            sum(write_tokens) as seen_write_tokens,
            coalesce(weighted_mean(miss_rate, write_tokens), max(miss_rate)) as seen_write_rate,
            weighted_mean(reliability, tokens) as usual_reliability,
            weighted_mean(gap_seconds, tokens) as mean_gap_seconds,
            sum(if(is_renewed, requests * link_tokens, 0)) as renewed_tokens,
            sum(if(is_renewed, requests * link_tokens * gap_pings, 0)) as pinged_tokens,
            sum(lost_tokens) as missed_tokens,
            sum(end_tokens * requests - tokens) as tokens_before
        from query_table(parts)
        group by all
    ),

    tried as (
        select
            *,
            (caching in ('on', 'automatic') or (caching = 'moved' and promises_hits))
            and is_link and cacheable_tokens > 0 and to_seconds <= ttl_seconds as is_in_time,
            is_in_time and faults = [] as is_due,
            caching = 'automatic' and is_link and not is_missed and seen_read_tokens > 0
                as is_rounded
        from classes
    )

    select
        *,
        -- The workload's own record corrects its model's: its misses may be of its own making.
        sum(if(is_due, part_requests, 0)) over alike as trials,
        sum(if(is_due, part_tokens - missed_tokens, 0)) over alike
        / nullif(sum(if(is_due, part_tokens * usual_reliability, 0)) over alike, 0) as record,
        coalesce((trials * record + 1) / (trials + 1), 1) as fitness,
        least(usual_reliability * fitness, 1) as reliability,
        -- Counts show a changing prefix only inside the TTL. It spoils later reads just as often.
        coalesce(
            sum(if(is_in_time and faults = ['unknown'], missed_tokens, 0)) over alike
            / nullif(sum(if(is_in_time and faults <@ ['unknown'], part_tokens, 0)) over alike, 0),
            0
        ) as changing_share,
        -- Reads in steps fall a little short, and no fix changes that.
        if(is_link, part_requests, 0) * coalesce(
            sum(if(is_rounded, part_tokens - seen_read_tokens, 0)) over own
            / nullif(sum(if(is_rounded, part_requests, 0)) over own, 0),
            0
        ) as rounded_tokens,
        -- A part that begins early in its prompt has some of the head in it.
        if(part = 'head', 0, part_requests) * coalesce(
            sum(if(part = 'head' and is_link, cacheable_tokens, 0)) over own
            / nullif(sum(if(part = 'head' and is_link, part_requests, 0)) over own, 0),
            0
        ) - tokens_before as head_tokens
    from tried
    window
        own as (partition by workload, provider, model),
        alike as (partition by workload, provider, model, part = 'head');
