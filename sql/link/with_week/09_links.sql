-- The stored links: one row for each request, in the order of the request files, so that the two
-- are read side by side. Sizes are kept as differences, which are mostly zero.
create view links as
with stored_parts as not materialized (
    select
        *,
        {
            'keys_back': request_key - previous_key,
            'gap_ms': gap_ms::integer,
            'clear_gap_ms': if(faults > 0, clear_gap_ms, null)::integer,
            'ttl_seconds': ttl_seconds,
            'from_tokens': from_tokens,
            'unread_tokens': to_tokens - read_tokens,
            'kind': kind,
            'evidence': evidence,
            'part': part,
            'is_guess': is_guess,
            'change_detail': change_detail,
            'marker_fault': marker_fault,
            'route_change': route_change,
            'is_concurrent': is_concurrent,
            'break_cause': break_cause,
            'is_too_short': is_too_short,
            'sign': sign
        } as stored
    from picked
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

closer_look as (
    select
        calls.request_key,
        calls.caching,
        calls.is_conversation or turn_gaps.gap_ms is not null as is_conversation,
        unnest(link.stored),
        -- Null for a first turn, and -1 where it is the gap of the link.
        if(turn_gaps.gap_ms = link.gap_ms, -1, turn_gaps.gap_ms)::integer as turn_gap_ms,
        link.part = 'conversation' and link.has_new_version as has_new_version,
        link.part = 'conversation' and link.has_new_key as has_new_key,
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
        ) as cacheable_tokens,
        calls.size_tokens,
        calls.cached_tokens,
        nearer.nearer_parts
    from calls
    left join stored_parts as link on calls.request_key = link.request_key and link.is_link
    left join nearer on calls.request_key = nearer.request_key
    left join turn_gaps on calls.request_key = turn_gaps.request_key
    left join bodies on calls.request_key = bodies.request_key
    where not calls.is_plain
),

every_request as (
    select * from closer_look

    union all by name

    select
        request_key,
        caching,
        is_conversation,
        size_tokens,
        cached_tokens,
        cached_tokens as cacheable_tokens,
        request_key - turn_key as keys_back,
        turn_gap_ms::integer as gap_ms,
        -1 as turn_gap_ms,
        coalesce(turn_ttl, written_ttl, short_ttl) as ttl_seconds,
        turn_tokens - read_tokens as unread_tokens,
        'turn'::link_kind as kind,
        'session'::evidence_kind as evidence,
        'conversation'::prompt_part as part
    from calls
    where is_plain

    union all by name

    select
        request_key,
        'untimed'::caching_state as caching
    from batch_requests
    where started_at is null
)

select
    * exclude (size_tokens, cached_tokens, cacheable_tokens),
    cacheable_tokens - if(caching = 'on', cached_tokens, size_tokens) as extra_tokens
from every_request
order by request_key;
