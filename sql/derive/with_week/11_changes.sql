-- One row per call with a body that differs from the one it should have matched: in what.
create or replace temp table changes as
with known as (
    select
        call_id,
        fingerprints
    from bodies
    union all
    select
        call_id,
        fingerprints
    from carried_senders
),

paired as (
    select
        links.call_id,
        links.kind,
        links.depth,
        bodies.fingerprints as own,
        known.fingerprints as earlier
    from links
    inner join bodies on links.call_id = bodies.call_id
    inner join known on links.previous_id = known.call_id
    where (is_thread(links.kind) or links.kind = 'loose') and links.break_cause is null
),

compared as (
    select
        call_id,
        kind,
        depth,
        case
            when own.settings != earlier.settings and own.tools = earlier.tools then 'settings'
            when own.head = earlier.head then 'history'
            when own.times_masked = earlier.times_masked then 'timestamp'
            when own.ids_masked = earlier.ids_masked then 'random_id'
            when own.tools_sorted = earlier.tools_sorted then 'tool_order'
            when own.keys_sorted = earlier.keys_sorted then 'key_order'
            when own.tools != earlier.tools and own.stable = earlier.stable then 'tool_order'
            when own.tools != earlier.tools then 'tools'
            else 'system'
        end as detail
    from paired
    where own.head is not null and earlier.head is not null
)

select
    call_id,
    -- A match but for a volatile detail names the change more exactly than the turn before does.
    arg_max(detail, (kind = 'loose', depth)) as change_detail
from compared
where kind != 'loose' or detail != 'history'
group by call_id;

-- The steps that follow need the room.
drop table links;
drop table count_uses;
drop table block_uses;
drop table last_uses;
