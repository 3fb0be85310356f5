-- Evidence from sessions: a turn extends the turn before it. Most turns come soon, read all that
-- they repeat and need no closer look: those are `is_plain`, and their link is settled here.
create table calls as
with ordered as (
    select
        *,
        coalesce(xor(thread_key, hash(day_number)), hash(request_key)) as turns_key
    from lone_calls
    order by turns_key, started_us, tick_order
),

carried as (
    select
        *,
        hash(place_key, version_key, prefix_key) as setup_key,
        ttl_written(cached_tokens, written_from, long_to, short_ttl, long_ttl) as written_ttl,
        latest_known(turns_key, written_ttl) as latest_ttl,
        previous(turns_key, request_key) as turn_key
    from ordered
),

followed as (
    select
        * exclude (turns_key, written_ttl),
        gap_ms(previous(turns_key, started_us), started_us) as turn_gap_ms,
        previous(turns_key, if(is_caching(caching), cached_tokens, -cached_tokens)) as held_tokens,
        previous(turns_key, if(is_wait_logged, wait_ms, 0)) as turn_wait_ms,
        previous(turns_key, setup_key) as turn_setup_key,
        previous(turns_key, latest_ttl) as turn_ttl,
        lead(turn_key) over () is not null as has_next_turn,
        last_value(if(turn_key is null, read_tokens, null) ignore nulls)
            over (rows unbounded preceding) as opening_read_tokens
    from carried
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
    latest_ttl as ttl_seconds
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
