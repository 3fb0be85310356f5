-- One row per request and part of its prompt that was sent before, as stored. A request with no such
-- part has one row without a gap. `is_link` marks a request's deepest row.
create or replace view linked_parts as
with nearer as (
    select
        * exclude (
            keys_back, gap_ms, clear_gap_ms, ttl_seconds, from_tokens, unread_tokens, kind, evidence,
            part, is_guess, change_detail, marker_fault, route_change, is_concurrent, break_cause,
            is_too_short, sign, nearer_parts
        ),
        unread_tokens as link_unread_tokens,
        gap_ms as link_gap_ms,
        false as is_link,
        unnest(nearer_parts, max_depth := 2)
    from stored_links
    where nearer_parts is not null
),

parts as (
    select
        * exclude (nearer_parts),
        unread_tokens as link_unread_tokens,
        gap_ms as link_gap_ms,
        true as is_link
    from stored_links
    union all by name
    select * from nearer
)

select
    * replace (coalesce(from_tokens, 0) as from_tokens, coalesce(evidence, 'none') as evidence),
    coalesce(context_tokens, prompt_tokens) as size_tokens,
    least(coalesce(cache_read_tokens, 0), size_tokens) as read_tokens,
    coalesce(read_tokens + unread_tokens, 0) as to_tokens,
    coalesce(read_tokens + link_unread_tokens, 0) as link_tokens,
    coalesce(
        extra_tokens
        + if(caching = 'on', least(read_tokens + cache_write_tokens, size_tokens), size_tokens),
        0
    ) as cacheable_tokens
from parts;
