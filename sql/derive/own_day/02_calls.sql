-- The calls again, each with what its day's traffic says about its place in a conversation and
-- about the head that it shares with other conversations.
create or replace temp table threads as
select
    day_of(call_id) as day_number,
    thread_key,
    min(call_id) as first_call_id,
    max(call_id) as last_call_id,
    arg_min(read_tokens, call_id) as opening_read_tokens,
    min(scope_key) != max(scope_key) as has_model_switch
from ordered_calls
where thread_key is not null
group by all;

create or replace temp view threaded_calls as
select
    calls.*,
    day_of(calls.call_id) as day_number,
    coalesce(calls.call_id = threads.first_call_id, true) as is_opener,
    -- Gateways make up a session for each request, and one turn is no conversation.
    coalesce(threads.first_call_id != threads.last_call_id, false) as is_conversation,
    coalesce(threads.opening_read_tokens, calls.read_tokens) as opening_read_tokens,
    threads.has_model_switch
    or calls.call_id in (threads.first_call_id, threads.last_call_id) as may_switch_model
from ordered_calls as calls
left join threads
    on calls.thread_key = threads.thread_key and day_of(calls.call_id) = threads.day_number;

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
    window by_frequency as (partition by day_number, stream_key order by reads desc, read_tokens)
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

create or replace temp table calls as
select
    threaded_calls.*,
    stream_heads.stream_key is not null as has_stream_reads,
    if(
        threaded_calls.cached_tokens >= stream_heads.head_tokens
        and threaded_calls.opening_read_tokens not between 1 and stream_heads.head_tokens - 1,
        stream_heads.head_tokens,
        null
    ) as head_tokens
from threaded_calls
left join stream_heads
    on
        threaded_calls.day_number = stream_heads.day_number
        and threaded_calls.stream_key = stream_heads.stream_key;

drop table ordered_calls;
