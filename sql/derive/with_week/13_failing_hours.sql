-- Where nearly every read that should have hit fails, the prefix is not what its ids or counts say.
-- First turns do not count: they read only the head, which may well be stable.
create or replace temp table failing_hours as
with failures as (
    select
        stream_key,
        day_number,
        started_us // 3600000000 as hour_number,
        count(*) as due_reads,
        count(*) filter (held_tokens + rounding_tokens() <= ready_tokens) as failures,
        bool_and(caching = 'on') as is_marked,
        -- Writes of ever-changing size past a stated prefix: the marker is on the question.
        bool_and(caching = 'on' and prefix_tokens is not null and not is_conversation)
        and min(cached_tokens - prefix_tokens) >= 0
        and stddev_pop(cached_tokens - prefix_tokens) > 16 as is_marked_too_late
    from setback_outcomes
    where
        ready_tokens > 0
        and is_caching(caching)
        and not has_blocks
        and not (is_opener and is_conversation)
    group by all
),

hits as (
    select
        calls.stream_key,
        calls.day_number,
        calls.started_us // 3600000000 as hour_number,
        count(*) as plain_hits
    from calls
    semi join deepest_links on calls.call_id = deepest_links.call_id and deepest_links.is_plain
    where not calls.has_blocks and not (calls.is_opener and calls.is_conversation)
    group by all
),

hours as (
    select
        *,
        coalesce(failures.due_reads, 0) + coalesce(hits.plain_hits, 0) as reads
    from failures
    full join hits using (stream_key, day_number, hour_number)
)

select
    stream_key,
    hour_number,
    coalesce(is_marked_too_late, false) as is_marked_too_late
from hours
window whole_day as (partition by stream_key, day_number)
qualify
    (reads >= 5 and failures >= reads * 0.9)
    or (
        sum(reads) over whole_day >= if(is_marked, 2, 5)
        and sum(failures) over whole_day >= sum(reads) over whole_day * 0.9
    );
