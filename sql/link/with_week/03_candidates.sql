-- One row per call and prefix that an earlier call also sent, with the last call that did. Every
-- use refreshes an entry, so that one call decides every TTL at once.
create view candidates as
with counted as (
    select
        request_key,
        use_key,
        kind,
        is_guess,
        lag(request_key) over by_prefix as previous_key,
        least(tokens, lag(tokens) over by_prefix) as tokens,
        lag(ttl_seconds ignore nulls) over by_prefix as ttl_seconds
    from uses
    where depth = 0
    window by_prefix as (partition by use_key order by started_us, tick_order)
    qualify is_ask and previous_key is not null
),

hashed as (
    select
        request_key,
        use_key,
        kind,
        depth,
        is_reachable,
        lag(request_key) over by_prefix as previous_key,
        lag(is_entry) over by_prefix as is_entry,
        lag(ttl_seconds ignore nulls) over by_prefix as ttl_seconds,
        -- Whoever ended a prompt or its cached part here has shown the prefix's true size.
        last_value(if(is_exact, tokens, null) ignore nulls) over by_prefix as exact_tokens,
        coalesce(exact_tokens, tokens) as tokens
    from uses
    where depth > 0
    window by_prefix as (partition by use_key order by started_us, tick_order)
    qualify is_ask and previous_key is not null
)

select * from counted

union all by name

select
    * exclude (exact_tokens),
    exact_tokens is null as is_estimate
from hashed

union all by name

select
    request_key,
    thread_key as use_key,
    'turn'::link_kind as kind,
    turn_key as previous_key,
    turn_tokens as tokens,
    turn_ttl as ttl_seconds
from calls
where not is_plain and turn_key is not null

union all by name

select * from resumed_candidates

-- The provider may have compared a request with one that the logs do not hold.
union all by name

select
    request_key,
    'provider'::link_kind as kind,
    least(read_tokens + missed_tokens, size_tokens) as tokens
from calls
where
    is_opener
    and missed_tokens >= rounding_tokens()
    and (stated_change is not null or stated_break is not null);
