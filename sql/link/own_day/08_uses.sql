-- The uses of every kind of evidence together.
create table own_uses as
with all_kinds as (
    select * from turn_uses
    union all by name
    select * from head_uses
    union all by name
    select * from key_uses
    union all by name
    select * from size_uses
    union all by name
    select * from assumed_uses
    union all by name
    select * from block_uses
)

select
    use_key,
    request_key,
    started_us,
    tick_order,
    place_key,
    kind,
    tokens,
    ttl_seconds::integer as ttl_seconds,
    -- A call with a body needs no weaker evidence, but still keeps a prefix warm for those without.
    is_ask and (kind in ('turn', 'block', 'loose') or not has_blocks) as is_ask,
    -- A call that read the prefix has no wait before others can read it too.
    if(read_tokens >= tokens, 0, wait_ms) as wait_ms,
    -- Only a body shows where in a prompt the markers are.
    coalesce(depth, 0) as depth,
    depth <= head_blocks as is_head,
    coalesce(is_marked, true) as is_marked,
    coalesce(is_entry, true) as is_entry,
    coalesce(is_reachable, true) as is_reachable,
    coalesce(is_exact, true) as is_exact,
    coalesce(is_guess, false) as is_guess
from all_kinds;

-- What a link needs to know of the earlier of its two calls.
create view own_senders as
select
    request_key,
    started_us,
    wait_ms as response_wait_ms,
    is_wait_logged,
    model_key,
    stream_key,
    place_key,
    prefix_key,
    version_key,
    is_conversation,
    has_blocks,
    caching,
    size_tokens,
    read_tokens,
    cached_tokens
from calls;

-- All that later days need of a day: the last use of each prefix in each place and role.
create view last_uses as
with latest as (
    select
        use_key,
        is_marked,
        is_entry,
        is_exact,
        ttl_seconds,
        unnest(arg_max( -- noqa: AL03
            { 'request_key': request_key, 'kind': kind, 'tokens': tokens, 'wait_ms': wait_ms },
            (started_us::hugeint << 64) + tick_order
        ))
    from own_uses
    group by
        started_us // 86400000000, use_key, place_key, is_marked, is_entry, is_exact, ttl_seconds
)

select
    latest.*,
    own_senders.* exclude (request_key),
    bodies.shape
from own_senders
inner join latest using (request_key)
left join bodies using (request_key);
