-- One row per call and prefix that ids or counts suggest. Calls that share a `use_key` are taken to
-- have sent the same prefix. A use that `is_ask` looks for its predecessor; the others only leave
-- a trace for later calls.
create or replace temp table count_uses as
with uses as (
    select
        call_id,
        thread_key as use_key,
        'thread'::use_kind as kind,
        cached_tokens as tokens,
        true as is_ask,
        ttl_written(writes, cached_tokens) as ttl_seconds
    from calls
    where thread_key is not null

    union all

    -- Where a session moves between models, each model has its own turn before.
    select
        call_id,
        hash(thread_key, scope_key) as use_key,
        'model_thread'::use_kind as kind,
        cached_tokens as tokens,
        true as is_ask,
        ttl_written(writes, cached_tokens) as ttl_seconds
    from calls
    where has_model_switch

    union all

    select
        call_id,
        hash('key', scope_key, prefix_key) as use_key,
        'key'::use_kind as kind,
        key_tokens as tokens,
        true as is_ask,
        ttl_written(writes, key_tokens) as ttl_seconds
    from calls
    where prefix_key is not null

    union all

    select
        call_id,
        hash(scope_key, head_tokens) as use_key,
        'head'::use_kind as kind,
        head_tokens as tokens,
        true as is_ask,
        ttl_written(writes, head_tokens) as ttl_seconds
    from calls
    where
        is_caching(caching)
        and not has_blocks
        and head_tokens < coalesce(key_tokens, head_tokens + 1)

    union all

    -- Later turns keep warm what their first turn read.
    select
        call_id,
        hash(scope_key, opening_read_tokens) as use_key,
        'read'::use_kind as kind,
        opening_read_tokens as tokens,
        true as is_ask,
        ttl_written(writes, opening_read_tokens) as ttl_seconds
    from counted_calls
    where
        opening_read_tokens between 1 and cached_tokens
        and if(is_opener, opening_read_tokens is distinct from head_tokens, head_tokens is null)

    union all

    select
        counted_calls.call_id,
        hash(counted_calls.scope_key, counted_calls.cached_tokens) as use_key,
        'written'::use_kind as kind,
        counted_calls.cached_tokens as tokens,
        -- Sizes that the provider rounds are equal by chance all the time.
        counted_calls.step_tokens = 1
        and fixed_sizes.stream_key is not null
        and (fixed_sizes.is_proven or not counted_calls.is_conversation) as is_ask,
        ttl_written(counted_calls.writes, counted_calls.cached_tokens) as ttl_seconds
    from counted_calls
    left join fixed_sizes using (day_number, stream_key, cached_tokens)
    where
        counted_calls.is_opener
        and counted_calls.cached_tokens > counted_calls.read_tokens
        and counted_calls.cached_tokens is distinct from counted_calls.head_tokens

    union all

    select
        call_id,
        hash('assumed', stream_key) as use_key,
        'assumed'::use_kind as kind,
        least(prefix_tokens, cached_tokens, if(is_conversation, shortest_opening, null)) as tokens,
        is_opener as is_ask,
        short_ttl_seconds as ttl_seconds
    from calls
    where
        not has_blocks
        and prefix_key is null
        and (not is_caching(caching) or (caching = 'automatic' and not has_stream_reads))
)

select
    call_id,
    use_key,
    kind,
    tokens,
    0 as depth,
    is_ask,
    true as is_entry,
    true as is_reachable,
    false as is_exact,
    ttl_seconds
from uses;
