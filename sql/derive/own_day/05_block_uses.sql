-- One row per call and block of its prompt. Calls that share a `use_key` sent the same prefix.
-- A 'loose' use is the same prefix but for its head, or the volatile details in it.
create or replace temp table block_uses as
with varying_heads as (
    select
        day_of(call_id) as day_number,
        fingerprints.stable as stable_hash
    from bodies
    group by all
    having
        min(xor(fingerprints.head, fingerprints.settings))
        != max(xor(fingerprints.head, fingerprints.settings))
),

prompts as (
    select
        calls.call_id,
        calls.scope_key,
        calls.stream_key,
        calls.is_conversation,
        calls.caching,
        calls.read_tokens,
        calls.cached_tokens,
        calls.lookback_blocks,
        calls.short_ttl_seconds,
        calls.writes,
        bodies.prompt,
        varying_heads.stable_hash is not null as has_varying_head
    from bodies
    inner join calls on bodies.call_id = calls.call_id
    left join varying_heads
        on
            day_of(bodies.call_id) = varying_heads.day_number
            and bodies.prompt.stable_hash = varying_heads.stable_hash
),

blocks as (
    select
        * exclude (prompt),
        prompt.marks,
        prompt.mark_ttls,
        prompt.head_blocks,
        prompt.stable_hash,
        xor(prompt.head_hash, prompt.settings_hash) as head_and_settings_hash,
        len(prompt.block_hashes) as block_count,
        unnest(prompt.block_hashes) as block_hash,
        unnest(prompt.block_tokens) as tokens,
        generate_subscripts(prompt.block_hashes, 1)::integer as depth
    from prompts
),

marked as not materialized (
    select
        *,
        len(marks) > 0 as has_marks,
        xor(block_hash, head_and_settings_hash) as message_hash,
        -- With no marker in sight, the provider or a gateway chose the breakpoints, or caching is
        -- off and the question is what well-placed markers would do.
        if(has_marks, list_contains(marks, depth), tokens <= cached_tokens * 1.15) as is_marked,
        if(
            has_marks,
            len(list_filter(marks, lambda mark: mark >= depth and mark - depth < lookback_blocks))
            > 0,
            is_marked
        ) as is_reachable
    from blocks
)

select
    call_id,
    hash(scope_key, block_hash) as use_key,
    'block'::use_kind as kind,
    tokens,
    depth,
    true as is_ask,
    -- Reading an entry refreshes it, also when look-back found it. Sizes here are estimates.
    is_marked or (is_reachable and read_tokens >= tokens * 0.8) as is_entry,
    is_reachable,
    depth = block_count or (caching = 'on' and has_marks and depth = marks[-1]) as is_exact,
    case
        when not is_marked then null
        when not has_marks or caching != 'on'
            then
                coalesce(
                    ttl_written(writes, tokens), short_ttl_seconds
                )
        -- What was billed beats what was asked for: gateways have dropped a marker's TTL.
        when depth = marks[-1] then coalesce(ttl_written(writes, tokens), mark_ttls[-1])
        else mark_ttls[list_position(marks, depth)]
    end as ttl_seconds
from marked

union all

select
    call_id,
    case
        when is_volatile_match and depth = head_blocks then hash('head', scope_key, stable_hash)
        when is_volatile_match then hash(scope_key, stable_hash, message_hash)
        else hash(stream_key, message_hash)
    end as use_key,
    'loose'::use_kind as kind,
    least(tokens, cached_tokens) as tokens,
    depth,
    true as is_ask,
    false as is_entry,
    false as is_reachable,
    false as is_exact,
    coalesce(
        if(caching = 'on', list_max(mark_ttls), null),
        ttl_written(writes, tokens),
        short_ttl_seconds
    ) as ttl_seconds
from marked
cross join unnest([true, false]) as matches (is_volatile_match)
where
    stable_hash is not null
    and if(
        is_volatile_match,
        depth = head_blocks or (depth > head_blocks and has_varying_head),
        -- With no session to go by, a recent history shows a conversation whose head was edited.
        not is_conversation and depth >= greatest(head_blocks + 3, block_count - 8)
    );
