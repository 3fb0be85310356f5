-- The sums that the cache model learns from: requests that used a cache, by fold, as stored.
create or replace view trial_sums as
select
    *,
    -- A request with no name of any kind is linked by its own read, and can test nothing.
    is_named or is_conversation as is_testable,
    is_linked_by_read is true or evidence = 'none' as is_first_sight,
    -- Nothing but time, route or a change that no body shows stood in its way, and its workload was
    -- not failing throughout.
    evidence in ('body', 'key', 'session', 'provider')
    and not (is_first_sight or is_concurrent or is_too_short)
    and coalesce(marker_fault, break_cause) is null
    and (change_detail is null or evidence != 'body')
    and coalesce(sign in ('fell_back', 'shrank'), true) as is_fair
from link_sums
where fold is not null and is_priced and caching in ('on', 'automatic');
