-- Evidence from sessions: a turn extends the turn before it. Most turns come soon, read all that
-- they repeat and need no closer look: those are `is_plain`, and their link is settled here.
create table followed_calls as
with ordered as (
    select
        *,
        coalesce(thread_key, hash(request_key)) as turns_key
    from lone_calls
    order by turns_key, started_us, tick_order
),

carried as (
    select
        *,
        hash(place_key, version_key, prefix_key) as setup_key,
        ttl_written(cached_tokens, written_from, long_to, short_ttl, long_ttl) as written_ttl,
        latest_known(turns_key, written_ttl) as latest_ttl,
        -- After a day's pause a thread opens anew, as it would in a batch of its own.
        if(lag(day_number) over () >= day_number - 1, previous(turns_key, request_key), null)
            as turn_key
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
        lead(if(turn_key is null, null, day_number)) over () is not distinct from day_number
            as has_next_turn,
        last_value(if(turn_key is null, read_tokens, null) ignore nulls)
            over (rows unbounded preceding) as opening_read_tokens
    from carried
)

select
    * exclude (is_from_day_before, setup_key, turn_setup_key, held_tokens, turn_wait_ms),
    least(abs(held_tokens), cached_tokens) as turn_tokens,
    turn_key is null as is_opener,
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
from followed
where not is_from_day_before;

-- Gateways make up a session for each request.
create table made_up as
select
    day_number,
    stream_key
from followed_calls
group by all
having count(thread_key) >= made_up_sessions() and count(turn_key) = 0;

create view calls as
select
    followed_calls.*,
    thread_key is not null and made_up.stream_key is null as has_session,
    -- One turn is no conversation, unless the day ends before another could follow.
    not is_opener
    or has_next_turn
    or (has_session and started_us // 1000000 % 86400 >= 86400 - next_turn_seconds())
        as is_conversation
from followed_calls
left join made_up using (day_number, stream_key);

-- Each kind of evidence gives its uses in one shape: a row per call and prefix that it sent.
-- Calls that share a `use_key` sent the same prefix. A use that `is_ask` looks for the one before.
create view turn_uses as
-- Only a thread's opening and its last turn of a day meet other days. A thread that moves needs
-- all of its turns, since it may come back to a cache that holds an older one.
select
    *,
    thread_key as use_key,
    'turn'::link_kind as kind,
    cached_tokens as tokens,
    is_opener as is_ask,
    latest_ttl as ttl_seconds
from calls
where
    has_session
    and (
        is_opener
        or not has_next_turn
        or thread_key in (
            select moved.thread_key from followed_calls as moved
            where moved.has_new_setup
        )
    );
