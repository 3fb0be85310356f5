-- The calls again, each with what its day's traffic says about its place in a conversation and
-- about the head that it shares with other conversations.
create or replace temp table threads as
select
    day_number,
    thread_key,
    min(call_id) as first_call_id,
    max(call_id) as last_call_id,
    arg_min(read_tokens, call_id) as opening_read_tokens,
    -- What all conversations of a stream share is no longer than their shortest first turn.
    min(arg_min(size_tokens, call_id)) over (
        partition by day_number, arg_min(stream_key, call_id)
    ) as shortest_opening,
    min(scope_key) != max(scope_key) as has_model_switch
from ordered_calls
where thread_key is not null
group by day_number, thread_key;

create or replace temp view threaded_calls as
select
    calls.*,
    coalesce(calls.call_id = threads.first_call_id, true) as is_opener,
    -- Gateways make up a session for each request, and one turn is no conversation.
    coalesce(threads.first_call_id != threads.last_call_id, false) as is_conversation,
    coalesce(threads.opening_read_tokens, calls.read_tokens) as opening_read_tokens,
    threads.shortest_opening,
    threads.has_model_switch
from ordered_calls as calls
left join threads
    on calls.thread_key = threads.thread_key and calls.day_number = threads.day_number;

-- A first turn can only read what others wrote. Where one size dominates such reads and hardly
-- any is smaller, that size is the head of the whole stream.
create or replace temp table stream_heads as
with read_sizes as (
    select
        day_number,
        stream_key,
        read_tokens,
        count(*) as reads
    from threaded_calls
    where read_tokens > 0 and not has_blocks and (is_opener or cached_tokens = read_tokens)
    group by all
),

ranked as (
    select
        *,
        row_number() over by_frequency as frequency_rank,
        lead(reads, 1, 0) over by_frequency as runner_up_reads,
        sum(reads) over (partition by day_number, stream_key order by read_tokens desc)
        / sum(reads) over (partition by day_number, stream_key) as share_reading_this_much
    from read_sizes
    window
        by_frequency as (partition by day_number, stream_key order by reads desc, read_tokens asc)
)

select
    day_number,
    stream_key,
    if(
        reads >= 2 * greatest(runner_up_reads, 1) and share_reading_this_much >= 0.9,
        read_tokens,
        null
    ) as head_tokens
from ranked
where frequency_rank = 1;

create or replace temp table stream_writes as
select
    day_number,
    stream_key,
    max(long_write_tokens) = 0 as writes_only_short
from ordered_calls
where caching = 'on' and cached_tokens > read_tokens
group by all;

create or replace temp table key_sizes as
select
    day_number,
    scope_key,
    prefix_key,
    -- A key names a fixed prefix, whose size its reads show, or one growing conversation.
    case
        when min(cached_tokens) = max(cached_tokens) then min(cached_tokens)
        when
            corr(started_us, size_tokens) between 0.8 and 1.01
            and max(read_tokens) != coalesce(min(nullif(read_tokens, 0)), -1)
            then null
        else coalesce(quantile_disc(nullif(read_tokens, 0), 0.1), min(cached_tokens))
    end as key_tokens
from threaded_calls
where prefix_key is not null
group by all;

create or replace temp table calls as
select
    threaded_calls.*,
    stream_heads.stream_key is not null as has_stream_reads,
    coalesce(stream_writes.writes_only_short, false) as writes_only_short,
    if(
        threaded_calls.cached_tokens >= stream_heads.head_tokens
        and threaded_calls.opening_read_tokens not between 1 and stream_heads.head_tokens - 1,
        stream_heads.head_tokens,
        null
    ) as head_tokens,
    if(
        threaded_calls.prefix_key is null,
        null,
        least(
            coalesce(threaded_calls.prefix_tokens, key_sizes.key_tokens),
            threaded_calls.cached_tokens
        )
    ) as key_tokens,
    -- Long-lived entries come first in a prompt.
    {
        'from_tokens': if(threaded_calls.caching = 'on', threaded_calls.read_tokens, 0),
        'long_to_tokens': case
            when threaded_calls.long_write_tokens = 0 then 0
            when
                threaded_calls.read_tokens + threaded_calls.long_write_tokens
                >= threaded_calls.cached_tokens
                then 2147483647
            else threaded_calls.read_tokens + threaded_calls.long_write_tokens
        end,
        'long_ttl_seconds': threaded_calls.long_ttl_seconds,
        'short_ttl_seconds': threaded_calls.short_ttl_seconds
    } as writes
from threaded_calls
left join key_sizes using (day_number, scope_key, prefix_key)
left join stream_writes using (day_number, stream_key)
left join stream_heads
    on
        threaded_calls.day_number = stream_heads.day_number
        and threaded_calls.stream_key = stream_heads.stream_key;

drop table ordered_calls;
