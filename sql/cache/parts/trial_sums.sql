-- The sums that the cache model learns from: requests that used a cache, by fold, as stored.
create or replace view trial_sums as
select
    *,
    -- A request with no name of any kind is linked by its own read, and can test nothing.
    is_named or is_conversation as is_testable,
    is_linked_by_read is true or evidence = 'none' as is_first_sight,
    -- Nothing but time and route stood in its way, and it was not found by its own read.
    evidence in ('body', 'key', 'session')
    and not (is_first_sight or is_concurrent or is_too_short)
    and coalesce(change_detail, marker_fault, break_cause, nullif(sign, 'fell_back')) is null
        as is_fair
from link_sums
where fold is not null and is_priced and caching in ('on', 'automatic');
