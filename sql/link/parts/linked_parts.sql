-- One row per request and part of its prompt that was sent before. A request with no such part has
-- one row without a gap.
create or replace view linked_parts as
select * from linked_requests
union all by name
select
    *,
    false as is_link
from nearer_parts;
