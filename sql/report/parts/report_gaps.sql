-- Repeated tokens by the time since they were last sent, for each workload and, with a null
-- workload, for all. Each TTL ends a bin.
create or replace view report_gaps as
with repeats as (
    select
        workload,
        to_seconds,
        sum(tokens) as sent_tokens,
        sum(if(caching = 'unknown', 0, read_tokens)) as read_tokens,
        sum(if(caching = 'unknown', 0, tokens - read_tokens)) as unread_tokens,
        sum(if(evidence in ('assumed', 'tokens'), tokens, 0)) as guessed_tokens
    from link_totals
    where gap_seconds is not null and tokens > 0
    group by all
),

binned as (
    select
        * replace (
            list_filter([60, 300, 1800, 3600, 43200, 604800], lambda edge: edge >= to_seconds)[1]
                as to_seconds
        )
    from repeats
)

select
    workload,
    to_seconds,
    sum(sum(sent_tokens)) over own as all_tokens,
    sum(read_tokens) / all_tokens as read_share,
    sum(unread_tokens) / all_tokens as unread_share,
    sum(sent_tokens - read_tokens - unread_tokens) / all_tokens as unknown_share,
    sum(sum(guessed_tokens)) over own / all_tokens as guessed_share
from binned
group by grouping sets ((workload, to_seconds), (to_seconds))
window own as (partition by workload)
order by to_seconds;
