-- One row per call and earlier prefix, with the gap under each condition that a read must meet.
create or replace temp table linked as
with paired as (
    select
        predecessors.*,
        calls.started_us,
        calls.place_key,
        calls.caching,
        calls.read_tokens,
        calls.has_blocks,
        calls.step_tokens,
        seconds_between(previous.started_us, calls.started_us) as gap_seconds,
        previous.workload_key != calls.workload_key as is_other_workload,
        previous.cached_tokens <= predecessors.tokens as is_whole_entry,
        previous.read_tokens = calls.read_tokens
        or calls.read_tokens = calls.cached_tokens as is_fixed_size,
        case
            when predecessors.kind = 'switch' then 'model_switched'
            when predecessors.kind != 'thread' then null
            when calls.is_after_compaction then 'compacted'
            when calls.size_tokens < previous.size_tokens * 0.5 and is_caching(calls.caching)
                then 'compacted'
        end as break_cause,
        -- What counts alone can show of a change within a conversation.
        case
            when predecessors.kind not in ('thread', 'resumed') then null
            when calls.version_key != previous.version_key then 'version'
            when calls.size_tokens + rounding_tokens() <= previous.cached_tokens then 'shrank'
            -- A turn that adds enough to outrun the look-back falls back to the head too.
            when
                calls.caching = 'on'
                and calls.read_tokens between 1 and predecessors.tokens * 0.5
                and calls.size_tokens - previous.size_tokens < calls.lookback_blocks * 25
                then 'fell_back'
        end as change_sign,
        case
            when predecessors.kind = 'switch'
                then
                    previous.scope_key != calls.scope_key
                    and is_caching(previous.caching)
                    -- A small side call on another model continues nothing.
                    and calls.size_tokens >= previous.size_tokens * 0.7
            when predecessors.kind = 'written' and calls.read_tokens > 0
                then
                    previous.cached_tokens = predecessors.tokens
                    and previous.read_tokens in (calls.read_tokens, predecessors.tokens)
            when predecessors.kind in ('thread', 'key')
                then is_caching(previous.caching) or not is_caching(calls.caching)
            else true
        end as is_plausible,
        -- A size that was read or written proves itself long enough.
        predecessors.tokens
        >= if(calls.caching = 'on', least(calls.min_tokens, calls.cached_tokens), calls.min_tokens)
        or predecessors.tokens <= calls.read_tokens as is_long_enough,
        case
            when not is_caching(calls.caching) then calls.short_ttl_seconds
            when predecessors.entry_ttl_seconds is not null then predecessors.entry_ttl_seconds
            -- No write of this prefix is in sight.
            when calls.long_write_tokens > 0 then calls.long_ttl_seconds
            when
                calls.read_tokens >= predecessors.tokens
                and gap_seconds > calls.short_ttl_seconds * 1.2
                and calls.short_ttl_seconds = 300
                then calls.long_ttl_seconds
            else calls.short_ttl_seconds
        end as ttl_seconds
    from predecessors
    inner join calls on predecessors.call_id = calls.call_id
    inner join senders as previous on predecessors.previous_id = previous.call_id
)

select
    paired.* exclude (tokens, previous_id, entry_id, entry_ttl_seconds, has_blocks, is_plausible),
    paired.previous_id,
    if(paired.is_plausible, paired.tokens, 0) as tokens,
    -- The others say what a call was expected to read, not what it sent again.
    paired.break_cause is null
    and paired.kind != 'loose'
    and not (paired.kind = 'thread' and paired.has_blocks) as is_sent,
    if(is_sent and paired.is_long_enough, entry.started_us, null) as entry_us,
    entry.ready_us,
    entry.is_ready_logged,
    entry.place_key != paired.place_key as is_entry_elsewhere
from paired
left join senders as entry on paired.entry_id = entry.call_id
where paired.gap_seconds <= followed_seconds();

-- Usually the last entry is on the same deployment and its response has begun. Only where it is
-- not do we look further back.
create or replace temp table doubtful_entries as
select
    history.use_key,
    history.call_id,
    senders.place_key,
    senders.started_us,
    senders.ready_us,
    senders.is_ready_logged
from history
semi join linked
    on
        history.use_key = linked.use_key
        and (linked.is_entry_elsewhere or linked.ready_us > linked.started_us)
inner join senders on history.call_id = senders.call_id
where history.is_entry;

create or replace temp view links as
with placed as (
    select
        *,
        entry_us as here_us
    from linked
    where not coalesce(is_entry_elsewhere, false) or entry_us is null

    union all by name

    select
        linked.* exclude (ready_us, is_ready_logged),
        doubtful_entries.ready_us,
        doubtful_entries.is_ready_logged,
        doubtful_entries.started_us as here_us
    from (select * from linked where is_entry_elsewhere and entry_us is not null) as linked
    asof left join doubtful_entries
        on
            linked.use_key = doubtful_entries.use_key
            and linked.place_key = doubtful_entries.place_key
            and linked.call_id > doubtful_entries.call_id
),

gapped as not materialized (
    select
        *,
        seconds_between(entry_us, started_us) as entry_gap_seconds,
        if(is_reachable, seconds_between(here_us, started_us), null) as here_gap_seconds,
        -- A turn waits for the answer to the turn before, unless the log shows that it did not.
        coalesce(
            here_gap_seconds is not null
            and ready_us > started_us
            and (is_ready_logged or kind not in ('thread', 'resumed')),
            false
        ) as is_in_flight
    from placed
),

readied as (
    select
        *,
        here_gap_seconds as ready_gap_seconds
    from gapped
    where not is_in_flight

    union all

    select
        gapped.*,
        -- The call in flight refreshed an older entry if that was still warm.
        if(
            doubtful_entries.started_us is null,
            null,
            greatest(
                gapped.here_gap_seconds,
                seconds_between(doubtful_entries.started_us, gapped.here_us)
            )
        ) as ready_gap_seconds
    from (select * from gapped where is_in_flight) as gapped
    asof left join doubtful_entries
        on
            gapped.use_key = doubtful_entries.use_key
            and gapped.place_key = doubtful_entries.place_key
            and gapped.started_us >= doubtful_entries.ready_us
)

select
    *,
    rounded_down(tokens, step_tokens) as readable_tokens,
    -- Without a logged first token, the model assumes that the writer had begun to respond.
    if(is_ready_logged, ready_gap_seconds, here_gap_seconds) as readable_gap_seconds
from readied;
