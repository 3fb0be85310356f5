-- One row per request and part of its prompt that was sent before. A request with no such part has
-- one row without a gap. `is_link` marks a request's deepest row.
create or replace view linked_parts as
with unnested as (
    select
        *,
        unnest(list_append(nearer_parts, null)) as nearer
    from stored_links
)

select
    * exclude (nearer_parts, nearer) replace (
        coalesce(nearer.state_key, state_key) as state_key,
        coalesce(nearer.keys_back, keys_back) as keys_back,
        coalesce(nearer.gap_ms, gap_ms) as gap_ms,
        if(nearer is null, clear_gap_ms, nearer.clear_gap_ms) as clear_gap_ms,
        coalesce(nearer.from_tokens, from_tokens) as from_tokens,
        coalesce(nearer.unread_tokens, unread_tokens) as unread_tokens
    ),
    nearer is null as is_link,
    unread_tokens as link_unread_tokens,
    gap_ms as link_gap_ms
from unnested;
