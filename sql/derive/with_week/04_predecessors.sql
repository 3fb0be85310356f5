-- For each use that asks: the call that last sent the prefix, and the one that last wrote or
-- refreshed a cache entry for it. Every use refreshes, so these two decide every TTL at once.
create or replace temp view predecessors as
with followed_blocks as (
    select
        call_id,
        use_key,
        kind,
        depth,
        is_ask,
        is_reachable,
        tokens as own_tokens,
        lag(call_id) over by_prefix as previous_id,
        lag(if(is_entry, call_id, null) ignore nulls) over by_prefix as last_entry_id,
        if_recent(call_id, lag(dated(call_id, ttl_seconds) ignore nulls) over by_prefix)
            as entry_ttl_seconds,
        -- Whoever ended a prompt or its cached part here has shown the prefix's true size.
        coalesce(
            if(is_exact, tokens, null),
            if_recent(
                call_id, lag(dated(call_id, if(is_exact, tokens, null)) ignore nulls) over by_prefix
            )
        ) as exact_tokens
    from history
    where depth > 0
    window by_prefix as (partition by use_key order by call_id)
),

blocks as (
    select
        *,
        -- Only a marker sets a TTL, and only a marker makes an entry.
        if(entry_ttl_seconds is null, null, last_entry_id) as entry_id
    from followed_blocks
    where is_ask and previous_id is not null
),

-- Of a run of blocks with the same past, only the deepest matters, unless each could be read.
deepest_blocks as (
    select
        call_id,
        kind,
        previous_id,
        entry_id,
        entry_ttl_seconds,
        is_reachable,
        arg_max(use_key, depth) as use_key,
        max(depth) as depth,
        arg_max(coalesce(exact_tokens, own_tokens), depth) as tokens,
        arg_max(exact_tokens is not null, depth) as is_exact
    from blocks
    group by
        call_id,
        kind,
        previous_id,
        entry_id,
        entry_ttl_seconds,
        is_reachable,
        if(entry_id is not null and is_reachable, depth, null)
),

followed_counts as (
    select
        call_id,
        use_key,
        kind,
        is_ask,
        lag(call_id) over by_prefix as previous_id,
        least(tokens, lag(tokens) over by_prefix) as shared_tokens,
        if_recent(call_id, lag(dated(call_id, ttl_seconds) ignore nulls) over by_prefix)
            as entry_ttl_seconds
    from history
    where depth = 0
    window by_prefix as (partition by use_key order by call_id)
)

-- Only a block's entry can be another call's than the previous one.
select
    deepest_blocks.*,
    senders.started_us as block_started_us,
    senders.ready_us as block_ready_us,
    senders.is_ready_logged as is_block_ready_logged,
    senders.place_key as block_place_key
from deepest_blocks
left join senders on deepest_blocks.entry_id = senders.call_id

union all by name

select
    call_id,
    kind,
    previous_id,
    previous_id as entry_id,
    entry_ttl_seconds,
    true as is_reachable,
    use_key,
    0 as depth,
    shared_tokens as tokens,
    kind != 'key' as is_exact
from followed_counts
where is_ask and previous_id is not null

union all by name

select
    call_id,
    'resumed'::use_kind as kind,
    previous_id,
    previous_id as entry_id,
    ttl_seconds as entry_ttl_seconds,
    true as is_reachable,
    use_key,
    0 as depth,
    tokens,
    true as is_exact
from resumed_links;
