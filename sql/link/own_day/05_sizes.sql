-- Evidence from counts alone: a hit reads what an earlier call left in the cache, and a fixed
-- prefix is written again at the same size. Sizes are compared within one workload and prefix name.
create view size_uses as
with counted as (
    select
        request_key,
        day_number,
        started_us,
        tick_order,
        wait_ms,
        place_key,
        stream_key,
        prefix_key,
        is_conversation,
        has_blocks,
        step_tokens,
        read_tokens,
        cached_tokens,
        head_tokens,
        ttl_written(cached_tokens, written_from, long_to, short_ttl, long_ttl) as ttl_seconds
    from headed_calls
    where is_opener and is_caching(caching) and (prefix_key is null or prefix_tokens is null)
),

written_sizes as (
    select
        day_number,
        stream_key,
        cached_tokens,
        count(*) as writes
    from counted
    where cached_tokens > read_tokens and not is_conversation
    group by all
),

-- Two writes of one size are one prefix only if chance would hardly have made them equal.
fixed_sizes as (
    select
        *,
        -- A near twin, or a day of sizes that are mostly seen once, leaves it a guess.
        count(*) over (partition by day_number, stream_key, cached_tokens // twin_tokens()) > 1
        or (
            writes <= 2
            and count(*) filter (writes = 1) over whole_day
            > greatest(sum(writes) over whole_day / 2, scattered_sizes())
        ) as is_guess
    from written_sizes
    window
        nearby as (partition by day_number, stream_key, cached_tokens // size_band_tokens()),
        whole_day as (partition by day_number, stream_key)
    qualify
        (count(*) over nearby - 1) * median(writes) over nearby / size_band_tokens()
        <= size_chance() * greatest(writes - 1, 1)
),

uses as (
    select
        * replace (null as ttl_seconds),
        read_tokens as tokens,
        true as is_ask,
        false as is_guess
    from counted
    where read_tokens > 0

    union all

    select
        counted.*,
        counted.cached_tokens as tokens,
        -- Sizes that the provider rounds are equal by chance all the time.
        fixed_sizes.writes is not null
        and counted.step_tokens = 1
        and not counted.is_conversation as is_ask,
        fixed_sizes.is_guess
    from counted
    left join fixed_sizes using (day_number, stream_key, cached_tokens)
    where
        counted.cached_tokens > counted.read_tokens
        -- The first turn of a conversation matters here only if another reads it.
        and (
            not counted.is_conversation
            or hash(counted.stream_key, counted.cached_tokens) in (
                select hash(readers.stream_key, readers.read_tokens) from counted as readers
            )
        )
)

select
    *,
    if(prefix_key is null, hash(stream_key, tokens), hash(stream_key, tokens, prefix_key))
        as use_key,
    'size'::link_kind as kind
from uses
where tokens is distinct from head_tokens;
