-- Guesses from a call's own read, where no two bodies were compared. They name only a miss that
-- nothing else explains, and stay marked as guesses.
create view picked as
with linked as not materialized (
    select
        *,
        started_us // 3600000000 as hour_number,
        depth > 0 or is_from_body is true as is_compared,
        read_tokens + slack_tokens <= link_tokens as is_missed,
        -- A turn that adds many blocks outruns the look-back, and falls back to the head too.
        growth_tokens < lookback_blocks * min_block_tokens() as is_small_turn,
        is_missed
        and case
            when caching = 'automatic' then read_tokens * 2 < link_tokens
            else read_tokens = 0 or is_small_turn or not is_conversation
        end as has_failed
    from parts
),

due_reads as (
    select
        day_number,
        stream_key,
        hour_number,
        promises_hits,
        started_us,
        has_failed or (is_missed and caching = 'on') as is_missed,
        has_failed,
        if(is_missed, null, growth_tokens) as hit_growth_tokens,
        if(caching = 'on' and not is_conversation, cached_tokens - prefix_tokens, null)
            as past_prefix_tokens
    from linked
    where
        is_link
        and is_caching(caching)
        and not (is_compared or is_too_short)
        -- First turns read only the head, which may well be stable.
        and not (is_conversation and part = 'head')
        and if(has_shrunk, gap_ms, clear_gap_ms)
        <= if(promises_hits, ttl_seconds, shortest_ttl_seconds()) * 1000

    union all

    select
        day_number,
        stream_key,
        started_us // 3600000000 as hour_number,
        promises_hits,
        started_us,
        false as is_missed,
        false as has_failed,
        cached_tokens - turn_tokens as hit_growth_tokens,
        null as past_prefix_tokens
    from calls
    where is_plain
),

-- Where nearly every read that was due fails, the prefix is not what its ids or counts say.
hours as (
    select
        stream_key,
        hour_number,
        count(*) as reads,
        count(*) filter (is_missed) as failures,
        (reads >= failing_reads() and failures >= reads * failing_share())
        or (
            sum(reads) over whole_day
            >= if(promises_hits, failing_promised_reads(), failing_reads())
            and sum(failures) over whole_day >= sum(reads) over whole_day * failing_share()
        ) as is_failing,
        -- Some turns that cannot have outrun the look-back speak for the others.
        sum(count(*) filter (has_failed)) over whole_day
        >= sum(failures) over whole_day * telling_share() as is_telling,
        max(max(hit_growth_tokens)) over whole_day as hit_growth_tokens,
        -- A release or a fix can come in the middle of an hour.
        min(started_us) filter (not is_missed) as first_hit_us,
        max(started_us) filter (not is_missed) as last_hit_us,
        (max(started_us, failing_reads()) filter (is_missed))[failing_reads()] > last_hit_us
            as fails_since,
        (min(started_us, failing_reads()) filter (is_missed))[failing_reads()] < first_hit_us
            as fails_until,
        -- Writes of ever-changing size past a stated prefix: the marker is on the question.
        min(past_prefix_tokens) >= 0
        and max(past_prefix_tokens) - min(past_prefix_tokens) > min_block_tokens()
            as is_marked_too_late
    from due_reads
    group by stream_key, day_number, hour_number, promises_hits
    window whole_day as (partition by stream_key, day_number)
)

select
    linked.* replace (
        linked.part = 'conversation' and linked.has_new_version as has_new_version,
        linked.part = 'conversation' and linked.has_new_key as has_new_key
    ),
    case
        when linked.has_shrunk then 'shrank'
        when linked.is_compared or not linked.is_missed or not is_caching(linked.caching) then null
        when
            (linked.has_failed or (hours.is_telling and linked.caching = 'on'))
            and (
                hours.is_failing
                or (hours.fails_since and linked.started_us > hours.last_hit_us)
                or (hours.fails_until and linked.started_us < hours.first_hit_us)
            )
            then if(hours.is_marked_too_late, 'marked_too_late', 'always_rewritten')
        when
            linked.caching = 'on'
            and linked.part = 'conversation'
            and linked.faults = 0
            and linked.gap_ms <= linked.ttl_seconds * 1000
            and (
                linked.is_small_turn
                or (linked.kind = 'turn' and linked.growth_tokens <= hours.hit_growth_tokens)
            )
            and linked.read_tokens
            between 1 and greatest(linked.from_tokens, linked.link_tokens * compacted_share())
            then 'fell_back'
    end::sign_kind as sign,
    evidence_of(linked.kind, linked.is_from_body, linked.is_stated, linked.is_conversation)
        as evidence
from linked
left join hours using (stream_key, hour_number);
