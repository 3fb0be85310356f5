-- Repeated tokens by the time since they were last sent. Each TTL ends a bin.
create or replace view report_gaps as
select
    workload,
    case
        when gap_seconds <= 10 then 10
        when gap_seconds <= 60 then 60
        when gap_seconds <= 300 then 300
        when gap_seconds <= 1800 then 1800
        when gap_seconds <= 3600 then 3600
        when gap_seconds <= 43200 then 43200
        else 604800
    end as to_seconds,
    sum(tokens) as sent_tokens,
    coalesce(sum(gaps.read_tokens), 0) as read_tokens,
    coalesce(sum(tokens - gaps.read_tokens), 0) as unread_tokens,
    sum(if(evidence in ('assumed', 'tokens'), tokens, 0)) as guessed_tokens
from gaps
group by all;
