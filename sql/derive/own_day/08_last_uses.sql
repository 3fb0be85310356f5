-- All that later days need to know of a day: the last use of each prefix in each role, with the
-- call that made it.
create or replace temp view own_senders as
select
    calls.call_id,
    calls.request_id,
    calls.started_us,
    calls.ready_us,
    calls.is_ready_logged,
    calls.scope_key,
    calls.stream_key,
    calls.workload_key,
    calls.place_key,
    calls.version_key,
    not calls.is_conversation and calls.prefix_key is null as is_anonymous,
    calls.is_conversation,
    calls.caching,
    calls.size_tokens,
    calls.read_tokens,
    calls.cached_tokens
from calls;

create or replace temp view own_uses as
select * from block_uses
union all
select * from count_uses;

create or replace temp table last_uses as
with latest as (
    select
        own_uses.use_key,
        own_uses.kind,
        own_uses.is_entry,
        own_uses.is_exact,
        own_uses.ttl_seconds,
        max(own_uses.call_id) as call_id,
        arg_max(own_uses.tokens, own_uses.call_id) as tokens,
        count(*)::integer as use_count
    from own_uses
    inner join calls on own_uses.call_id = calls.call_id
    group by
        day_of(own_uses.call_id),
        own_uses.use_key,
        own_uses.kind,
        own_uses.is_entry,
        own_uses.is_exact,
        own_uses.ttl_seconds,
        calls.place_key,
        -- A response still awaited at midnight must not hide the last one that had begun.
        if(calls.ready_us // 86400000000 > day_of(calls.call_id), calls.call_id, null)
)

select
    latest.*,
    own_senders.* exclude (call_id),
    bodies.fingerprints,
    day_of(latest.call_id) as day_number
from latest
inner join own_senders on latest.call_id = own_senders.call_id
left join bodies on latest.call_id = bodies.call_id;
