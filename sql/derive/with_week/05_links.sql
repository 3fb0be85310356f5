-- One row per call and earlier prefix, with the gap and what the two calls say about it.
create or replace temp table links as
with paired as (
    select
        predecessors.*,
        if(is_caching(calls.caching), calls.read_tokens, null) as read_tokens,
        calls.step_tokens,
        seconds_between(previous.started_us, calls.started_us) as gap_seconds,
        previous.workload_key != calls.workload_key as is_other_workload,
        previous.cached_tokens <= predecessors.tokens as is_whole_entry,
        -- What the earlier call need no longer be kept alive for, now that this one has come.
        case
            when is_thread(predecessors.kind) then previous.cached_tokens
            when previous.is_conversation then 0
            when not is_caching(previous.caching) then predecessors.tokens
            when predecessors.kind = 'key' then previous.cached_tokens
            when is_whole_entry then predecessors.tokens
            when
                predecessors.kind = 'loose' and predecessors.tokens >= previous.cached_tokens * 0.97
                then previous.cached_tokens
            else 0
        end as superseded_tokens,
        previous.read_tokens = calls.read_tokens
        or calls.read_tokens = calls.cached_tokens as is_fixed_size,
        is_thread(predecessors.kind) as is_turn,
        case
            when not is_turn then null
            when previous.scope_key != calls.scope_key then 'model_switched'::break_cause
            when
                calls.is_after_compaction
                or (calls.size_tokens * 2 < previous.size_tokens and is_caching(calls.caching))
                then 'compacted'::break_cause
        end as break_cause,
        -- What counts alone can show of a change within a conversation.
        case
            when not (is_turn or predecessors.kind = 'resumed') then null
            when calls.version_key != previous.version_key then 'version'::change_sign
            -- Reasoning models drop their last thoughts, which spares an automatic cache.
            when
                calls.caching = 'on'
                and calls.size_tokens + rounding_tokens() <= previous.cached_tokens
                then 'shrank'::change_sign
            -- A turn that adds enough to outrun the look-back falls back to the head too.
            when
                calls.caching = 'on'
                and (
                    calls.read_tokens between 1 and predecessors.tokens // 2
                    or calls.read_tokens = calls.head_tokens
                )
                and calls.size_tokens - previous.size_tokens
                < if(is_turn, calls.lookback_blocks * 75, predecessors.tokens // 100)
                then 'fell_back'::change_sign
        end as change_sign,
        case
            -- A small side call on another model continues nothing.
            when break_cause = 'model_switched'
                then
                    is_caching(previous.caching)
                    and calls.size_tokens * 10 >= previous.size_tokens * 7
            when predecessors.kind = 'written' and calls.read_tokens > 0
                then
                    previous.cached_tokens = predecessors.tokens
                    and (
                        previous.read_tokens in (calls.read_tokens, predecessors.tokens)
                        or (previous.read_tokens = 0 and calls.read_tokens = calls.head_tokens)
                    )
            when predecessors.depth = 0
                then is_caching(previous.caching) or not is_caching(calls.caching)
            else true
        end as is_plausible,
        -- The others say what a call was expected to read, not what it sent again.
        break_cause is null
        and predecessors.kind != 'loose'
        and not (calls.has_blocks and predecessors.depth = 0) as is_sent,
        -- A size that was read or written proves itself long enough.
        predecessors.tokens >= calls.min_tokens
        or predecessors.tokens <= calls.read_tokens
        or (calls.caching = 'on' and predecessors.tokens >= calls.cached_tokens) as is_long_enough,
        case
            when not is_caching(calls.caching) then calls.short_ttl_seconds
            when predecessors.entry_ttl_seconds is not null then predecessors.entry_ttl_seconds
            -- No write of this prefix is in sight, so go by this call.
            when calls.long_write_tokens > 0 then calls.long_ttl_seconds
            when
                calls.read_tokens >= predecessors.tokens
                and calls.short_ttl_seconds = 300
                and not calls.writes_only_short
                and gap_seconds > 360
                then calls.long_ttl_seconds
            else calls.short_ttl_seconds
        end as ttl_seconds,
        case
            when not (is_sent and is_long_enough) then null
            when predecessors.depth = 0 then gap_seconds
            else seconds_between(predecessors.block_started_us, calls.started_us)
        end as entry_gap_seconds,
        if(predecessors.depth = 0, previous.place_key, predecessors.block_place_key)
        != calls.place_key as is_entry_elsewhere,
        -- Without a logged first token, only a miss casts doubt on whether the writer had begun.
        is_entry_elsewhere
        or (
            if(predecessors.depth = 0, previous.ready_us, predecessors.block_ready_us)
            > calls.started_us
            and (
                if(
                    predecessors.depth = 0,
                    previous.is_ready_logged,
                    predecessors.is_block_ready_logged
                )
                or (calls.read_tokens < predecessors.tokens and not is_turn)
            )
        ) as is_entry_in_doubt
    from predecessors
    inner join calls on predecessors.call_id = calls.call_id
    inner join senders as previous on predecessors.previous_id = previous.call_id
)

select
    call_id,
    previous_id,
    entry_id,
    use_key,
    kind,
    depth,
    if(is_plausible, tokens, 0) as tokens,
    step_tokens,
    read_tokens,
    superseded_tokens,
    gap_seconds,
    entry_gap_seconds,
    ttl_seconds,
    break_cause,
    change_sign,
    is_sent,
    is_exact,
    is_reachable,
    is_whole_entry,
    is_fixed_size,
    is_other_workload,
    is_entry_elsewhere,
    coalesce(is_entry_in_doubt and is_reachable and entry_gap_seconds >= 0, false) as is_in_doubt
from paired;

-- As a filter above, this would become part of a join and slow it down.
delete from links
where gap_seconds > followed_seconds();

-- Weaker evidence counts only where it shows more than the stronger does.
delete from links
where kind = 'assumed' and call_id in (
    select turns.call_id from links as turns
    where is_thread(turns.kind) and turns.tokens > 0 and turns.is_sent
);

delete from links
using (
    select
        call_id,
        max(depth) as sent_depth,
        coalesce(max(depth) filter (gap_seconds <= ttl_seconds), 0) as warm_depth
    from links
    where kind = 'block'
    group by call_id
) as exact_matches
where
    links.kind = 'loose'
    and links.call_id = exact_matches.call_id
    and links.depth <= if(
        links.gap_seconds <= links.ttl_seconds, exact_matches.warm_depth, exact_matches.sent_depth
    );
