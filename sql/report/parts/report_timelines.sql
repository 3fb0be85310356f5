-- The three prefixes of each featured workload that carry the most input. Each one's life is cut
-- into 72 equal spans, and a row counts the requests of one outcome in one span.
create or replace view report_timelines as
with expiries as (
    select request_id
    from misses
    where cause = 'expired' and started_at >= (select report_recent.since from report_recent)
),

-- A request belongs to its longest prefix, so a head that conversations share shows only in gaps.
uses as not materialized (
    select
        workload,
        prefix_id,
        started_at,
        prompt_tokens as tokens,
        null as head_request_id,
        case
            when cache_read_tokens * 2 > coalesce(expected_tokens, 0) then 'hit'
            when caching = 'off' then 'unread'
            when gap_seconds > ttl_seconds then 'expired'
            when cache_write_tokens > 0 then 'write'
            else 'unread'
        end as outcome,
        false as is_head
    from reuse
    where
        prefix_id is not null
        and cache_read_tokens is not null
        and started_at >= (select report_recent.since from report_recent)

    union all

    select
        workload,
        prefix_id,
        started_at,
        tokens,
        request_id as head_request_id,
        if(read_tokens * 2 > tokens, 'hit', 'unread') as outcome,
        true as is_head
    from gaps
    where
        part = 'head'
        and read_tokens is not null
        and started_at >= (select report_recent.since from report_recent)
),

candidates as (
    select
        workload,
        prefix_id,
        is_head,
        count(*) as requests,
        sum(tokens) as tokens,
        min(started_at) as first_at,
        max(started_at) as last_at
    from uses
    semi join report_featured using (workload)
    group by workload, prefix_id, is_head
    having count(*) > 1
    qualify row_number() over (partition by workload order by sum(tokens) desc, prefix_id asc) <= 6
),

-- A fixed prefix is in both lists.
top_prefixes as (
    select
        *,
        row_number() over (partition by workload order by tokens desc, prefix_id asc) as place
    from (
        select distinct on (workload, prefix_id) *
        from candidates
        order by is_head
    ) as distinct_prefixes
    qualify place <= 3
),

spans as (
    select
        uses.workload,
        uses.prefix_id,
        top_prefixes.place,
        top_prefixes.requests as prefix_requests,
        floor(
            71.99 * epoch(uses.started_at - top_prefixes.first_at)
            / nullif(epoch(top_prefixes.last_at - top_prefixes.first_at), 0)
        ) as span,
        if(uses.outcome = 'unread' and expiries.request_id is not null, 'expired', uses.outcome)
            as outcome,
        min(uses.started_at) as started_at,
        count(*) as requests
    from uses
    inner join top_prefixes using (workload, prefix_id, is_head)
    left join expiries on uses.head_request_id = expiries.request_id
    group by all
)

select
    * exclude (span, started_at),
    (select report_recent.cut_at from report_recent) as cut_at,
    date_trunc('second', local_time(started_at)) as local_at,
    sum(requests) over (partition by workload, outcome) as outcome_requests,
    sum(requests) over (partition by workload) as all_requests
from spans
order by place, started_at, outcome;
