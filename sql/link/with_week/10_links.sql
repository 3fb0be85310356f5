-- All that a link says but its sizes and times. There are few such states, so they are kept apart.
create table keyed_parts as
select
    *,
    hash(
        caching, is_conversation, ttl_seconds, kind, evidence, part, is_guess, change_detail,
        marker_fault, route_change, is_concurrent, break_cause, is_too_short, sign,
        has_new_version, has_new_key, is_renewal, is_sent, is_last_sent, is_priced
    ) as state_key
from every_part;

create view keyed_calls as
select
    *,
    if(is_plain, coalesce(turn_ttl, written_ttl, short_ttl), null) as plain_ttl,
    if(caching = 'on' and cached_tokens > read_tokens, cached_tokens, size_tokens) as written_to,
    -- Of a plain turn, or of a request with no link.
    hash(caching, is_conversation, plain_ttl) as state_key
from calls;

create view states as
select distinct
    state_key,
    caching,
    is_conversation,
    ttl_seconds,
    kind,
    evidence,
    part,
    is_guess,
    change_detail,
    marker_fault,
    route_change,
    is_concurrent,
    break_cause,
    is_too_short,
    sign,
    has_new_version,
    has_new_key,
    is_renewal,
    is_sent,
    is_last_sent,
    is_priced
from keyed_parts

union all by name

select
    *,
    if(ttl_seconds is null, null, 'turn')::link_kind as kind,
    if(ttl_seconds is null, 'none', 'session')::evidence_kind as evidence,
    if(ttl_seconds is null, null, 'conversation')::prompt_part as part,
    ttl_seconds is not null as is_sent,
    true as is_last_sent,
    true as is_renewal,
    true as is_priced
from (
    select distinct
        state_key,
        caching,
        is_conversation,
        plain_ttl as ttl_seconds
    from keyed_calls
) as simple_states

union all by name

select
    0::ubigint as state_key,
    'untimed'::caching_state as caching,
    false as is_conversation,
    'none'::evidence_kind as evidence,
    true as is_priced;

-- The stored links: one row for each request, in the order of the request files, so that the two
-- are read side by side. Sizes are kept as differences, which are mostly zero.
create view links as
with stored_parts as not materialized (
    select
        *,
        {
            'state_key': state_key,
            'keys_back': request_key - previous_key,
            'gap_ms': gap_ms::integer,
            'clear_gap_ms': if(faults > 0, clear_gap_ms, null)::integer,
            'from_tokens': from_tokens,
            'unread_tokens': to_tokens - read_tokens
        } as stored
    from keyed_parts
),

nearer as (
    select
        request_key,
        list(stored) as nearer_parts,
        max(to_tokens) filter (clear_gap_ms <= ttl_seconds * 1000) as readable_tokens
    from stored_parts
    where not is_link
    group by request_key
),

turn_gaps as (
    select
        request_key,
        min(gap_ms) as gap_ms
    from paired
    where kind = 'turn'
    group by request_key
),

every_request as (
    select
        calls.request_key,
        unnest(link.stored),
        calls.state_key as unlinked_state_key,
        -- Null for a first turn, and -1 where it is the gap of the link.
        if(turn_gaps.gap_ms = link.gap_ms, -1, turn_gaps.gap_ms)::integer as turn_gap_ms,
        case
            when link.is_too_short or not is_caching(calls.caching) then link.to_tokens
            when link.clear_gap_ms <= link.ttl_seconds * 1000 then 0
            else link.to_tokens - coalesce(nearer.readable_tokens, 0)
        end as unreadable_tokens,
        -- Where the last marker belongs.
        greatest(
            link.to_tokens,
            case
                when link.marker_fault = 'after_varying_content' or link.sign = 'marked_too_late'
                    then link.to_tokens
                when link.marker_fault = 'unmarked' and link.part = 'conversation'
                    then calls.size_tokens
                when is_caching(calls.caching) then calls.cached_tokens
                when calls.is_conversation or link.kind = 'turn' then calls.size_tokens
                when link.kind = 'block' and link.is_continuation then calls.size_tokens
                when bodies.prompt.head_hash is not null
                    then coalesce(
                        bodies.prompt.block_tokens[coalesce(bodies.prompt.marks[-1], -2)],
                        calls.size_tokens
                    )
                when calls.has_blocks then calls.size_tokens
                else coalesce(link.to_tokens, calls.prefix_tokens, calls.size_tokens)
            end
        ) - calls.written_to as extra_tokens,
        nearer.nearer_parts
    from keyed_calls as calls
    left join stored_parts as link on calls.request_key = link.request_key and link.is_link
    left join nearer on calls.request_key = nearer.request_key
    left join turn_gaps on calls.request_key = turn_gaps.request_key
    left join bodies on calls.request_key = bodies.request_key
    where not calls.is_plain

    union all by name

    select
        request_key,
        state_key,
        request_key - turn_key as keys_back,
        turn_gap_ms::integer as gap_ms,
        turn_tokens - read_tokens as unread_tokens,
        -1 as turn_gap_ms,
        cached_tokens - written_to as extra_tokens
    from keyed_calls
    where is_plain

    union all by name

    select request_key from batch_requests
    where started_at is null
)

select
    * exclude (unlinked_state_key)
    replace (coalesce(state_key, unlinked_state_key, 0) as state_key)
from every_request
order by request_key;
