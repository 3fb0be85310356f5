-- One row per request that another layer also logged, under another id. Copies have one shape and
-- start close together.
create table copies as
with shared_shapes as (
    select
        shape,
        least(
            to_seconds(copy_seconds() + coalesce(max(latency_ms), 0) / 1000), copy_reach()
        ) as reach
    from shapes
    group by shape
    having min(layer) != max(layer)
),

near_other_layer as (
    select
        *,
        started_at - lag(started_at) over (partition by shape order by started_at)
        > reach as is_after_pause
    from shapes
    inner join shared_shapes using (shape)
    window
        nearby as (
            partition by shape
            order by started_at
            range between reach preceding and reach following
        )
    qualify min(layer) over nearby != max(layer) over nearby
),

bursts as (
    select
        *,
        count(nullif(is_after_pause, false)) over (partition by shape order by started_at) as burst
    from near_other_layer
),

-- Equal calls pair off in order, so that one copy never stands for two calls.
numbered as (
    select
        *,
        hash((
            shape,
            burst || ' '
            || row_number() over (partition by shape, burst, layer order by started_at, request_id)
        )) as call_id,
        count(*) over (partition by shape, period, layer) = 1 as is_unique
    from bursts
),

volumes as (
    select
        period,
        stream,
        count(*) as requests
    from shapes
    group by all
),

pairs as (
    select
        own.call_id,
        own.period,
        own.stream,
        other.stream as other_stream,
        own.layer,
        other.layer as other_layer,
        -- A caller may not know who served it, so providers can differ. Calls of one constant size
        -- pair up by chance, and then only their timing shows them to be the same.
        (own.provider != other.provider) is not true
        or (own.is_unique and other.is_unique)
        or abs(epoch(own.started_at - other.started_at))
        <= copy_close_seconds() + coalesce(greatest(own.latency_ms, other.latency_ms), 0) / 1000
            as is_telling
    from numbered as own
    inner join numbered as other on own.call_id = other.call_id and own.layer < other.layer
    -- One layer may miss a read that the other saw, but two reads of different sizes are two calls.
    where coalesce(nullif(own.cache_read_tokens, 0) = nullif(other.cache_read_tokens, 0), true)
),

matches as (
    select
        period,
        stream,
        other_stream,
        count(*) as requests
    from pairs
    where is_telling
    group by all
),

beyond_chance as (
    select matches.* exclude (requests)
    from matches
    inner join volumes as own using (period, stream)
    left join volumes as other
        on matches.period = other.period and matches.other_stream = other.stream
    where matches.requests >= copy_share() * least(own.requests, coalesce(other.requests, 0))
),

matched as (
    select
        call_id,
        unnest([layer, other_layer]) as layer
    from pairs
    semi join beyond_chance using (period, stream, other_stream)
)

select
    call_id,
    request_id,
    layer,
    started_at::date as day
from numbered
semi join matched using (call_id, layer);
