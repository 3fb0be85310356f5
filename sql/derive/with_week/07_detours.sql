-- Usually the last entry for a prefix is on the same deployment, and its response has begun. For
-- the other links, this looks further back for an entry that meets each of those conditions.
create or replace temp table detours as
with doubts as (
    select
        links.call_id,
        links.use_key,
        links.entry_id,
        links.is_entry_elsewhere,
        calls.place_key,
        calls.started_us
    from links
    inner join calls on links.call_id = calls.call_id
    where links.is_in_doubt
),

entries as (
    select
        history.use_key,
        history.call_id,
        history.tokens,
        senders.place_key,
        senders.started_us,
        senders.ready_us,
        senders.is_ready_logged
    from history
    semi join doubts on history.use_key = doubts.use_key
    inner join senders on history.call_id = senders.call_id
    where history.is_entry
),

rerouted_entries as (
    select entries.*
    from entries
    semi join doubts on entries.use_key = doubts.use_key and doubts.is_entry_elsewhere
),

placed as (
    select
        doubts.*,
        entries.started_us as here_us,
        entries.tokens as here_tokens,
        entries.ready_us,
        entries.is_ready_logged,
        seconds_between(entries.started_us, doubts.started_us) as here_gap_seconds
    from doubts
    asof left join rerouted_entries as entries
        on
            doubts.use_key = entries.use_key
            and doubts.place_key = entries.place_key
            and doubts.call_id > entries.call_id
    where doubts.is_entry_elsewhere

    union all by name

    select
        doubts.*,
        senders.started_us as here_us,
        senders.ready_us,
        senders.is_ready_logged,
        seconds_between(senders.started_us, doubts.started_us) as here_gap_seconds
    from doubts
    inner join senders on doubts.entry_id = senders.call_id
    where not doubts.is_entry_elsewhere
),

awaited_entries as (
    select entries.*
    from entries
    semi join placed on entries.use_key = placed.use_key and placed.ready_us > placed.started_us
)

select
    placed.call_id,
    placed.use_key,
    placed.here_tokens,
    placed.here_gap_seconds,
    case
        when placed.ready_us <= placed.started_us then placed.here_gap_seconds
        -- The call in flight refreshed an older entry, if that was still warm.
        when entries.call_id is not null
            then greatest(
                placed.here_gap_seconds, seconds_between(entries.started_us, placed.here_us)
            )
    end as ready_gap_seconds,
    -- Without a logged first token, the model assumes that the writer had begun to respond.
    if(placed.is_ready_logged, ready_gap_seconds, placed.here_gap_seconds) as readable_gap_seconds
from placed
asof left join awaited_entries as entries
    on
        placed.use_key = entries.use_key
        and placed.place_key = entries.place_key
        and placed.started_us >= entries.ready_us;

-- The links with a gap under each further condition that a read must meet.
create or replace temp view conditioned_links as
select
    links.*,
    rounded_down(links.tokens, links.step_tokens) as readable_tokens,
    -- An older turn left a shorter conversation behind.
    if(links.depth = 0, least(readable_tokens, detours.here_tokens), readable_tokens)
        as here_readable_tokens,
    if(links.is_reachable, links.entry_gap_seconds, null) as reachable_gap_seconds,
    if(links.is_in_doubt, detours.here_gap_seconds, reachable_gap_seconds) as here_gap_seconds,
    if(links.is_in_doubt, detours.ready_gap_seconds, reachable_gap_seconds) as ready_gap_seconds,
    if(links.is_in_doubt, detours.readable_gap_seconds, reachable_gap_seconds)
        as readable_gap_seconds
from links
left join detours on links.call_id = detours.call_id and links.use_key = detours.use_key;
