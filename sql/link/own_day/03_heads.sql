-- Evidence of a head that a workload's conversations share. A first turn can only read what others
-- wrote, so where one size dominates such reads and hardly any is smaller, that size is the head.
create table heads as
with read_sizes as (
    select
        day_number,
        stream_key,
        read_tokens,
        count(*) as reads
    from calls
    where
        read_tokens > 0
        and (
            is_opener
            or cached_tokens = read_tokens
            -- So can a turn whose conversation has expired.
            or (turn_gap_ms > turn_ttl * 1000 and read_tokens + slack_tokens <= turn_tokens)
        )
    group by all
),

ranked as (
    select
        *,
        lead(reads, 1, 1) over by_frequency as runner_up_reads,
        sum(reads) over (partition by day_number, stream_key order by read_tokens desc)
        / sum(reads) over (partition by day_number, stream_key) as share_reading_this_much
    from read_sizes
    window
        by_frequency as (partition by day_number, stream_key order by reads desc, read_tokens asc)
    qualify row_number() over by_frequency = 1
)

select
    day_number,
    stream_key,
    read_tokens as tokens
from ranked
where reads >= head_dominance() * runner_up_reads and share_reading_this_much >= head_share();

create view headed_calls as
select
    calls.*,
    if(
        calls.cached_tokens >= heads.tokens
        and calls.opening_read_tokens not between 1 and heads.tokens - 1,
        heads.tokens,
        null
    ) as head_tokens
from calls
left join heads using (day_number, stream_key);

create view head_uses as
with sized as (
    select
        *,
        -- Failing that, later turns keep warm what their first turn read.
        coalesce(head_tokens, if(is_opener, null, nullif(opening_read_tokens, 0))) as tokens
    from headed_calls
    where is_caching(caching)
)

select
    *,
    hash(stream_key, tokens) as use_key,
    'head'::link_kind as kind,
    not is_plain as is_ask,
    ttl_written(tokens, written_from, long_to, short_ttl, long_ttl) as ttl_seconds
from sized
-- A prefix that the caller names is not the same as another of its size.
where
    tokens <= cached_tokens
    and (prefix_key is null or tokens < coalesce(prefix_tokens, cached_tokens));
