-- Repeated tokens by the time since they were last sent, for each workload and, with a null
-- workload, for all. The bins are about even on a log scale, and each TTL ends one.
create or replace view report_gaps as
with binned as (
    select
        workload,
        case
            when gap_seconds <= 1 then 1
            when gap_seconds <= 2 then 2
            when gap_seconds <= 5 then 5
            when gap_seconds <= 12 then 12
            when gap_seconds <= 30 then 30
            when gap_seconds <= 60 then 60
            when gap_seconds <= 120 then 120
            when gap_seconds <= 300 then 300
            when gap_seconds <= 720 then 720
            when gap_seconds <= 1800 then 1800
            when gap_seconds <= 3600 then 3600
            when gap_seconds <= 7200 then 7200
            when gap_seconds <= 18000 then 18000
            when gap_seconds <= 43200 then 43200
            when gap_seconds <= 86400 then 86400
            when gap_seconds <= 216000 then 216000
            else 604800
        end as to_seconds,
        evidence,
        sum(tokens) as tokens,
        sum(read_tokens) as read_tokens,
        sum(tokens - read_tokens) as unread_tokens
    from gaps
    group by all
),

summed as (
    select
        workload,
        to_seconds,
        sum(tokens) as tokens,
        coalesce(sum(read_tokens), 0) as read_tokens,
        coalesce(sum(unread_tokens), 0) as unread_tokens,
        sum(if(evidence = 'assumed', tokens, 0)) as assumed_tokens,
        sum(if(evidence = 'tokens', tokens, 0)) as counted_tokens,
        nullif(sum(sum(tokens)) over (partition by workload), 0) as all_tokens
    from binned
    group by grouping sets ((workload, to_seconds), (to_seconds))
)

select
    workload,
    to_seconds,
    read_tokens / all_tokens as read_share,
    unread_tokens / all_tokens as unread_share,
    (tokens - read_tokens - unread_tokens) / all_tokens as unknown_share,
    sum(tokens) over (partition by workload order by to_seconds) / all_tokens as covered_share,
    sum(assumed_tokens) over (partition by workload) / all_tokens as assumed_share,
    sum(counted_tokens) over (partition by workload) / all_tokens as counted_share
from summed
where all_tokens is not null
order by to_seconds;
