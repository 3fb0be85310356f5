-- One row per timed call: what it could have read beside what it did.
create or replace temp view outcomes as
with shapes as (
    select
        call_id,
        prompt.head_hash is not null as is_body,
        -- A head with no marker of its own has no TTL of its own.
        if(
            prompt.marks[1] > prompt.head_blocks,
            0,
            coalesce(prompt.block_tokens[nullif(prompt.head_blocks, 0)], 0)
        ) as head_tokens,
        prompt.block_tokens[prompt.marks[-1]] as marker_tokens,
        prompt.block_tokens[-2] as all_but_last_tokens,
        block_prefix_id(prompt.block_hashes, prompt.head_blocks, prompt.marks[-1]) as prefix_id
    from bodies
),

joined as (
    select
        calls.* exclude (head_tokens),
        deepest.* exclude (call_id),
        shapes.* exclude (call_id, head_tokens),
        coalesce(shapes.head_tokens, calls.head_tokens, calls.key_tokens, 0) as head_tokens,
        if(deepest.is_plain, deepest.gap_seconds, reach.widest_gap_seconds) as widest_gap_seconds,
        if(deepest.is_plain, deepest.tokens, 0) as plainly_sent,
        if(deepest.is_plain, coalesce(deepest.expected_tokens, 0), 0) as plainly_readable,
        coalesce(reach.sent_tokens, plainly_sent) as sent_tokens,
        coalesce(reach.sent_5m_tokens, plainly_sent) as sent_5m_tokens,
        coalesce(reach.sent_30m_tokens, plainly_sent) as sent_30m_tokens,
        coalesce(reach.sent_1h_tokens, plainly_sent) as sent_1h_tokens,
        coalesce(reach.sent_12h_tokens, plainly_sent) as sent_12h_tokens,
        coalesce(reach.sent_24h_tokens, plainly_sent) as sent_24h_tokens,
        coalesce(reach.in_time_tokens, plainly_readable) as in_time_tokens,
        coalesce(reach.unchanged_tokens, plainly_readable) as unchanged_tokens,
        coalesce(reach.marked_tokens, plainly_readable) as marked_tokens,
        coalesce(reach.reachable_tokens, plainly_readable) as reachable_tokens,
        coalesce(reach.here_tokens, plainly_readable) as here_tokens,
        coalesce(reach.ready_tokens, plainly_readable) as ready_tokens,
        coalesce(reach.predicted_tokens, plainly_readable) as predicted_tokens,
        coalesce(reach.exact_predicted_tokens, plainly_readable) as exact_predicted_tokens,
        coalesce(reach.readable_5m_tokens, plainly_readable) as readable_5m_tokens,
        coalesce(reach.readable_30m_tokens, plainly_readable) as readable_30m_tokens,
        coalesce(reach.readable_1h_tokens, plainly_readable) as readable_1h_tokens,
        coalesce(reach.readable_12h_tokens, plainly_readable) as readable_12h_tokens,
        coalesce(reach.kept_alive_tokens, plainly_readable) as kept_alive_tokens
    from calls
    left join deepest_links as deepest on calls.call_id = deepest.call_id
    left join reach on calls.call_id = reach.call_id
    left join shapes on calls.call_id = shapes.call_id
)

select
    *,
    -- What is read or written, or would be with a marker in the natural place.
    case
        when is_caching(caching) then cached_tokens
        when is_body and not is_conversation and is_continuation is not true
            then coalesce(
                marker_tokens, nullif(greatest(all_but_last_tokens, sent_tokens), 0), size_tokens
            )
        when has_blocks or is_conversation or kind = 'thread' then size_tokens
        else least(coalesce(nullif(sent_tokens, 0), prefix_tokens), size_tokens)
    end as cacheable_tokens,
    -- A read near an estimated size is a read of that entry.
    if(
        exact_predicted_tokens < predicted_tokens and read_tokens * 10 >= predicted_tokens * 6,
        greatest(read_tokens, predicted_tokens),
        read_tokens
    ) as held_tokens
from joined;

-- Where nearly every read that should have hit fails, the prefix is not what its ids or counts say.
create or replace temp table failing_hours as
with hours as (
    select
        stream_key,
        day_number,
        started_us // 3600000000 as hour_number,
        count(*) as due_reads,
        count(*) filter (held_tokens + rounding_tokens() <= ready_tokens) as failures,
        bool_and(caching = 'on') as is_marked,
        -- Writes of ever-changing size past a stated prefix: the marker is on the question.
        bool_and(caching = 'on' and prefix_tokens is not null and not is_conversation)
        and min(cached_tokens - prefix_tokens) >= 0
        and stddev_pop(cached_tokens - prefix_tokens) > 16 as is_marked_too_late
    from outcomes
    where ready_tokens >= greatest(min_tokens, 1) and is_caching(caching) and not has_blocks
    group by all
)

select
    stream_key,
    hour_number,
    is_marked_too_late
from hours
window whole_day as (partition by stream_key, day_number)
qualify
    (due_reads >= 5 and failures >= due_reads * 0.9)
    or (
        sum(due_reads) over whole_day >= if(is_marked, 2, 5)
        and sum(failures) over whole_day >= sum(due_reads) over whole_day * 0.9
    );
