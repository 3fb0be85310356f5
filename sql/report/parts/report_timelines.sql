-- The three prefixes of each featured workload that carry the most input. Each one's life is cut
-- into 72 equal spans, and a row counts the requests of one outcome in one span.
create or replace view report_timelines as
with top_prefixes as (
    select
        workload,
        prefix_id,
        count(*) as requests,
        min(started_at) as first_at,
        epoch(max(started_at) - min(started_at)) / 71.99 as span_seconds,
        row_number() over (
            partition by workload order by sum(prompt_tokens) desc, prefix_id asc
        ) as place
    from reuse
    semi join report_featured using (workload)
    where prefix_id is not null and cache_read_tokens is not null and started_at is not null
    group by workload, prefix_id
    having count(*) > 1
    qualify place <= 3
),

spans as (
    select
        reuse.workload,
        reuse.prefix_id,
        top_prefixes.place,
        top_prefixes.requests as prefix_requests,
        floor(
            epoch(reuse.started_at - top_prefixes.first_at) / nullif(top_prefixes.span_seconds, 0)
        ) as span,
        case
            when reuse.cache_read_tokens * 2 > coalesce(reuse.expected_tokens, 0) then 'hit'
            when reuse.caching = 'off' then 'uncached'
            when reuse.gap_seconds > reuse.ttl_seconds then 'expired'
            when reuse.cache_write_tokens > 0 then 'write'
            else 'uncached'
        end as outcome,
        min(reuse.started_at) as started_at,
        count(*) as requests
    from reuse
    inner join top_prefixes using (workload, prefix_id)
    where reuse.cache_read_tokens is not null and reuse.started_at is not null
    group by all
)

select
    spans.* exclude (span, started_at),
    date_trunc('second', local_time(spans.started_at)) as local_at,
    sum(spans.requests) over (partition by spans.workload, spans.outcome) as outcome_requests,
    sum(spans.requests) over (partition by spans.workload) as all_requests
from spans
order by spans.place, spans.started_at;
