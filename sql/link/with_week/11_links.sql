-- The faults of a link and the like. They come in few combinations, which are stored apart.
create table keyed_parts as
select
    *,
    {
        'is_guess': is_guess,
        'change_detail': change_detail,
        'marker_fault': marker_fault,
        'route_change': route_change,
        'is_concurrent': is_concurrent,
        'break_cause': break_cause,
        'is_too_short': is_too_short,
        'sign': sign,
        'has_new_version': has_new_version,
        'has_new_key': has_new_key,
        'is_renewal': is_renewal,
        'is_last_sent': is_last_sent,
        'is_priced': is_priced
    } as state,
    hash(state) as state_key
from every_part;

create view states as
select distinct
    state_key,
    unnest(state) -- noqa: AL03
from keyed_parts

-- Of a plain turn, or of a request with no link.
union all by name

select
    0::ubigint as state_key,
    true as is_renewal,
    true as is_last_sent,
    true as is_priced;

create view stored_parts as
select
    *,
    {
        'state_key': state_key,
        'kind': kind,
        'evidence': evidence,
        'part': part,
        'is_sent': is_sent,
        'ttl_seconds': ttl_seconds,
        'keys_back': request_key - previous_key,
        'gap_ms': gap_ms::integer,
        'clear_gap_ms': if(faults > 0, clear_gap_ms, null)::integer,
        'from_tokens': from_tokens,
        'unread_tokens': to_tokens - read_tokens
    } as stored
from keyed_parts;

-- The few parts that lie before a request's deepest, each with a copy of the request.
create view nearer_parts as
select
    requests.*,
    unnest(nearer.stored), -- noqa: AL03
    link.caching,
    link.is_conversation,
    link.to_tokens - link.read_tokens as link_unread_tokens,
    link.gap_ms::integer as link_gap_ms
from without_prompt(batch_requests) as requests
inner join stored_parts as nearer
    on requests.request_key = nearer.request_key and not nearer.is_link
inner join keyed_parts as link on requests.request_key = link.request_key and link.is_link
order by requests.request_key, nearer.is_priced, nearer.to_tokens;

-- A table, since these joins and the sort after them do not fit a small memory limit together.
create table every_request as
with sized_calls as not materialized (
    select
        *,
        if(caching = 'on' and cached_tokens > read_tokens, cached_tokens, size_tokens) as written_to
    from calls
),

nearer as (
    select
        request_key,
        max(to_tokens) as readable_tokens
    from keyed_parts
    where not is_link and clear_gap_ms <= ttl_seconds * 1000
    group by request_key
),

turn_gaps as (
    select
        request_key,
        min(gap_ms) as gap_ms
    from paired
    where kind = 'turn'
    group by request_key
)

select
    calls.request_key,
    unnest(link.stored), -- noqa: AL03
    calls.caching,
    coalesce(link.is_conversation, calls.is_conversation) as is_conversation,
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
    ) - calls.written_to as extra_tokens
from sized_calls as calls
left join stored_parts as link on calls.request_key = link.request_key and link.is_link
left join nearer on calls.request_key = nearer.request_key
left join turn_gaps on calls.request_key = turn_gaps.request_key
left join bodies on calls.request_key = bodies.request_key
where not calls.is_plain

union all by name

select
    request_key,
    caching,
    true as is_conversation,
    'turn'::link_kind as kind,
    'session'::evidence_kind as evidence,
    'conversation'::prompt_part as part,
    true as is_sent,
    coalesce(turn_ttl, written_ttl, short_ttl) as ttl_seconds,
    request_key - turn_key as keys_back,
    turn_gap_ms::integer as gap_ms,
    turn_tokens - read_tokens as unread_tokens,
    -1 as turn_gap_ms,
    cached_tokens - written_to as extra_tokens
from sized_calls
where is_plain

union all by name

select
    request_key,
    'untimed'::caching_state as caching,
    false as is_conversation
from batch_requests
where started_at is null;

-- The stored links: one row for each request, in the order of the request files, so that the two
-- are read side by side. Sizes are kept as differences, which are mostly zero.
create view links as
select * replace (coalesce(state_key, 0) as state_key, coalesce(evidence, 'none') as evidence)
from every_request
order by request_key;
