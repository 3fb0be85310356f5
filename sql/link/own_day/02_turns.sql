-- Evidence from sessions: a turn extends the turn before it. Most turns come soon, read all that
-- they repeat and need no closer look: those are `is_plain`, and their link is settled here.
create table calls as
with followed as (
    select
        *,
        hash(place_key, version_key, prefix_key) as setup_key,
        ttl_written(cached_tokens, written_from, long_to, short_ttl, long_ttl) as written_ttl,
        lag(request_key) over turns as turn_key,
        gap_ms(lag(started_us) over turns, started_us) as turn_gap_ms,
        lag(if(is_caching(caching), cached_tokens, -cached_tokens)) over turns as held_tokens,
        lag(if(is_wait_logged, wait_ms, 0)) over turns as turn_wait_ms,
        lag(setup_key) over turns as turn_setup_key,
        lag(written_ttl ignore nulls) over turns as turn_ttl,
        lead(true, 1, false) over turns as has_next_turn,
        first_value(read_tokens) over turns as opening_read_tokens
    from lone_calls
    window turns as (
        partition by coalesce(xor(thread_key, hash(day_number)), hash(request_key))
        order by started_us, tick_order
    )
)

select
    * exclude (setup_key, turn_setup_key, held_tokens, turn_wait_ms),
    least(abs(held_tokens), cached_tokens) as turn_tokens,
    turn_key is null as is_opener,
    -- Gateways make up a session for each request, and one turn is no conversation.
    turn_key is not null or has_next_turn as is_conversation,
    turn_setup_key != setup_key as has_new_setup,
    coalesce(
        turn_gap_ms between turn_wait_ms and shortest_ttl_seconds() * 1000
        and held_tokens between 1 and size_tokens + rounding_tokens()
        and read_tokens > greatest(turn_tokens - slack_tokens, 0)
        and not (has_new_setup or has_blocks)
        and stated_break is null
        and stated_change is null,
        false
    ) as is_plain
from followed;

-- Each kind of evidence gives its uses in one shape: a row per call and prefix that it sent.
-- Calls that share a `use_key` sent the same prefix. A use that `is_ask` looks for the one before.
create view turn_uses as
with made_up as (
    select
        day_number,
        stream_key
    from calls
    group by all
    having count(thread_key) >= made_up_sessions() and not bool_or(is_conversation)
)

-- Only a day's first and last turns meet other days. A thread that moves needs all of its turns,
-- since it may come back to a cache that holds an older one.
select
    calls.*,
    thread_key as use_key,
    'turn'::link_kind as kind,
    cached_tokens as tokens,
    is_opener as is_ask,
    coalesce(written_ttl, turn_ttl) as ttl_seconds
from calls
anti join made_up using (day_number, stream_key)
where
    thread_key is not null
    and (
        is_opener
        or not has_next_turn
        or thread_key in (
            select moved.thread_key from calls as moved
            where moved.has_new_setup
        )
    );
