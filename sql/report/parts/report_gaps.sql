-- Repeated tokens by the time since they were last sent. Each TTL ends a bin.
create or replace view report_gaps as
with binned as (
    select
        * replace (
            list_filter([60, 300, 1800, 3600, 43200, 604800], lambda edge: edge >= to_seconds)[1]
                as to_seconds
        )
    from link_totals
    where gap_seconds is not null
)

select
    workload,
    to_seconds,
    sum(tokens) as sent_tokens,
    coalesce(sum(binned.read_tokens) filter (caching != 'unknown'), 0) as read_tokens,
    coalesce(sum(tokens - binned.read_tokens) filter (caching != 'unknown'), 0)
        as unread_tokens,
    sum(if(evidence in ('assumed', 'tokens'), tokens, 0)) as guessed_tokens
from binned
group by all;
