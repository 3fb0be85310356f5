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
        scope_key,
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
        -- One popular neighbour is another prefix, and says nothing about chance.
        sum(calls_at_size) over nearby - calls_at_size
        - if(max(calls_at_size) over nearby > calls_at_size, max(calls_at_size) over nearby - 1, 0)
            as calls_nearby,
        sum(calls_at_size) over (partition by day_number, scope_key, cached_tokens // 16)
        - calls_at_size as calls_adjacent
    from sizes
    window nearby as (partition by day_number, scope_key, cached_tokens // 256)
)

select
    day_number,
    scope_key,
    cached_tokens,
    -- Good enough for a gap, but not to say that the prefix was the same and had expired.
    not was_read and (calls_adjacent > 0 or (calls_nearby > 0 and calls_at_size <= 2)) as is_guess
from crowded
where calls_nearby / 255 * 50 <= greatest(calls_at_size - 1, 1);
