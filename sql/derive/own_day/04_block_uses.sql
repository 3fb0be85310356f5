-- One row per call and block of its prompt. Calls that share a `use_key` sent the same prefix.
-- A 'loose' use is the same prefix with the volatile details of its head left out.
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

blocks as not materialized (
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

marked as (
    select
        *,
        len(marks) > 0 as has_marks,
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
    hash(
        scope_key,
        stable_hash,
        if(depth = head_blocks, 0::ubigint, xor(block_hash, head_and_settings_hash))
    ) as use_key,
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
from blocks
where
    stable_hash is not null and (depth = head_blocks or (depth > head_blocks and has_varying_head));
