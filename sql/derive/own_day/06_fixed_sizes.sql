-- The calls for which sizes are evidence.
create or replace temp view counted_calls as
select *
from calls
where is_caching(caching) and not has_blocks and (prefix_key is null or prefix_tokens is null);

-- Two writes of one size are one prefix only if chance would hardly have made them equal.
create or replace temp table fixed_sizes as
with sizes as (
    select
        day_number,
        stream_key,
        cached_tokens,
        count(*) as calls_at_size,
        bool_or(read_tokens = cached_tokens) as was_read
    from counted_calls
    where is_opener
    group by all
),

crowded as (
    select
        *,
        count(*) over nearby - 1 as sizes_nearby,
        -- A few popular neighbours are other prefixes, and say nothing about chance.
        if(sizes_nearby <= 8, sizes_nearby, sum(calls_at_size) over nearby - calls_at_size) / 255
            as chance_matches,
        count(*) over (partition by day_number, stream_key, cached_tokens // 16) > 1
            as has_near_twin,
        count(*) filter (calls_at_size = 1) over whole_day
        > greatest(sum(calls_at_size) over whole_day / 2, 3) as are_sizes_scattered
    from sizes
    window
        nearby as (partition by day_number, stream_key, cached_tokens // 256),
        whole_day as (partition by day_number, stream_key)
)

select
    day_number,
    stream_key,
    cached_tokens,
    was_read or calls_at_size >= 3 as is_proven,
    -- Good enough for a gap, but not to say that the prefix was the same and had expired.
    not was_read and (has_near_twin or (are_sizes_scattered and calls_at_size <= 2)) as is_guess
from crowded
where chance_matches * 50 <= greatest(calls_at_size - 1, 1);
