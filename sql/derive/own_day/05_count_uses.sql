-- One row per call and prefix that ids or counts suggest. Calls that share a `use_key` are taken to
-- have sent the same prefix. A use that `is_ask` looks for its predecessor; the others only leave
-- a trace for later calls.
create or replace temp table count_uses as
with key_sizes as (
    select
        day_number,
        scope_key,
        prefix_key,
        -- A key names a fixed prefix, whose size its reads show, or one growing conversation.
        if(
            corr(started_us, size_tokens) between 0.8 and 1.01
            and max(read_tokens) != coalesce(min(nullif(read_tokens, 0)), -1),
            null,
            coalesce(quantile_disc(nullif(read_tokens, 0), 0.1), min(cached_tokens))
        ) as key_tokens
    from calls
    where prefix_key is not null
    group by all
),

keyed as (
    select
        calls.*,
        least(coalesce(calls.prefix_tokens, key_sizes.key_tokens), calls.cached_tokens) as tokens
    from calls
    inner join key_sizes using (day_number, scope_key, prefix_key)
),

-- Calls for which sizes are the only evidence.
counted as not materialized (
    select *
    from calls
    where is_caching(caching) and not has_blocks and (prefix_key is null or prefix_tokens is null)
),

size_counts as (
    select
        day_number,
        scope_key,
        cached_tokens,
        count(*) as calls_at_size
    from counted
    where is_opener
    group by all
),

-- Two writes of one size are one prefix only if chance would hardly have made them equal.
fixed_sizes as (
    select
        day_number,
        scope_key,
        cached_tokens
    from size_counts
    qualify
        (
            sum(calls_at_size) over (partition by day_number, scope_key, cached_tokens // 256)
            - calls_at_size
        ) / 255 * 50 <= greatest(calls_at_size - 1, 1)
),

uses as (
    select
        call_id,
        hash('thread', scope_key, thread_key) as use_key,
        'thread' as kind,
        cached_tokens as tokens,
        true as is_ask,
        ttl_written(calls, cached_tokens) as ttl_seconds
    from calls
    where thread_key is not null

    union all

    select
        call_id,
        hash('any model', thread_key) as use_key,
        'switch' as kind,
        cached_tokens as tokens,
        true as is_ask,
        ttl_written(calls, cached_tokens) as ttl_seconds
    from calls
    where may_switch_model

    union all

    select
        call_id,
        hash('key', scope_key, prefix_key) as use_key,
        'key' as kind,
        tokens,
        true as is_ask,
        ttl_written(keyed, tokens) as ttl_seconds
    from keyed

    union all

    select
        call_id,
        hash(scope_key, head_tokens) as use_key,
        'head' as kind,
        head_tokens as tokens,
        true as is_ask,
        ttl_written(counted, head_tokens) as ttl_seconds
    from counted
    where head_tokens is not null and prefix_key is null

    union all

    -- Later turns keep warm what their first turn read.
    select
        call_id,
        hash(scope_key, opening_read_tokens) as use_key,
        'read' as kind,
        opening_read_tokens as tokens,
        true as is_ask,
        ttl_written(counted, opening_read_tokens) as ttl_seconds
    from counted
    where
        opening_read_tokens between 1 and cached_tokens
        and if(is_opener, opening_read_tokens is distinct from head_tokens, head_tokens is null)

    union all

    select
        counted.call_id,
        hash(counted.scope_key, counted.cached_tokens) as use_key,
        'written' as kind,
        counted.cached_tokens as tokens,
        -- Sizes that the provider rounds are equal by chance all the time.
        fixed_sizes.scope_key is not null and counted.step_tokens = 1 as is_ask,
        ttl_written(counted, counted.cached_tokens) as ttl_seconds
    from counted
    left join fixed_sizes using (day_number, scope_key, cached_tokens)
    where
        counted.is_opener
        and counted.cached_tokens > counted.read_tokens
        and counted.cached_tokens is distinct from counted.head_tokens

    union all

    select
        call_id,
        hash('assumed', stream_key) as use_key,
        'assumed' as kind,
        least(prefix_tokens, cached_tokens) as tokens,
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
    kind != 'key' as is_exact,
    ttl_seconds
from uses;
