-- One row per request and part of its prompt that was sent before. A request with no such part has
-- one row without a gap.
create or replace view linked_parts as
select * from linked_requests

union all by name

select
    linked_requests.* exclude (
        request_key, state_key, keys_back, gap_ms, clear_lag_ms, from_tokens, unread_tokens,
        extra_tokens
    ) replace (false as is_link),
    nearer_parts.*
from linked_requests
inner join nearer_parts using (request_key);
