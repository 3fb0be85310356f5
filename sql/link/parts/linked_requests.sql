-- One row per request, beside its link.
create or replace view linked_requests as
select
    *,
    unread_tokens as link_unread_tokens,
    gap_ms as link_gap_ms,
    true as is_link
from without_prompt(stored_links);
