-- Sizes inside a body are estimates. A call whose furthest warm entry has an estimated size shows
-- the true size by what it read, for the rest of that day's calls.
update links
set tokens = learned.tokens, is_exact = true
from (
    with furthest as (
        select
            call_id,
            arg_max(use_key, depth) as use_key,
            arg_max(tokens, depth) as tokens,
            arg_max(is_exact or is_in_doubt, depth) as is_settled
        from links
        where kind = 'block' and is_reachable and entry_gap_seconds <= ttl_seconds
        group by call_id
    )

    select
        furthest.use_key,
        calls.day_number,
        min(calls.call_id) as call_id,
        arg_min(calls.read_tokens, calls.call_id) as tokens
    from furthest
    inner join calls on furthest.call_id = calls.call_id
    where
        not furthest.is_settled
        and calls.caching = 'on'
        and calls.read_tokens between furthest.tokens * 0.6 and furthest.tokens * 1.6
    group by all
) as learned
where
    links.kind = 'block'
    and not links.is_exact
    and links.use_key = learned.use_key
    and links.call_id > learned.call_id
    and day_of(links.call_id) = learned.day_number;

-- No estimate may exceed the known size of a longer prefix.
with known as (
    select
        call_id,
        arg_max(tokens, depth) as tokens,
        max(depth) as depth
    from links
    where kind = 'block' and is_exact
    group by call_id
)

update links
set tokens = known.tokens
from known
where
    links.call_id = known.call_id
    and links.depth between 1 and known.depth
    and links.tokens > known.tokens;
