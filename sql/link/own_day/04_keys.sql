-- Evidence from a prefix's name. Without a stated size, the counts under that name give one.
create view key_uses as
with named as not materialized (
    select * from calls
    where prefix_key is not null
),

openings as (
    select
        day_number,
        scope_key,
        prefix_key,
        read_tokens,
        count(*) filter (read_tokens > 0) as reads,
        min(cached_tokens) as cached_tokens
    from named
    where is_opener and prefix_tokens is null
    group by all
),

sizes as (
    select
        day_number,
        scope_key,
        prefix_key,
        min(cached_tokens) as shortest_tokens,
        -- A name may also stand for one growing conversation, in which no read comes twice.
        if(max(reads) > greatest(sum(reads) / 2, 1), arg_max(read_tokens, reads), null)
            as common_read_tokens
    from openings
    group by all
),

sized as (
    select
        named.*,
        least(
            named.cached_tokens,
            case
                when named.prefix_tokens is not null then named.prefix_tokens
                when named.is_conversation
                    then coalesce(sizes.common_read_tokens, sizes.shortest_tokens)
                when named.caching != 'on' then sizes.common_read_tokens
            end
        ) as tokens
    from named
    left join sizes using (day_number, scope_key, prefix_key)
)

select
    *,
    hash('key', scope_key, prefix_key) as use_key,
    'key'::link_kind as kind,
    not is_plain as is_ask,
    -- Until a workload reads a prefix of the stated size, nothing bears its names out.
    caching = 'on'
    and prefix_tokens is not null
    and not is_conversation
    and stream_key not in (
        select proven.stream_key from named as proven
        where proven.read_tokens >= proven.prefix_tokens
    ) as is_guess,
    ttl_written(tokens, written_from, long_to, short_ttl, long_ttl) as ttl_seconds
from sized;
