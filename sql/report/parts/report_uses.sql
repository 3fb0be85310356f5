-- The uses of the three prefixes of each workload that lost most, else of its largest. A
-- conversation is a prefix too. Past 60 uses, a row is the mean of several in a row.
create or replace view report_uses as
with missed as (
    select
        request_id,
        max_by(cause, lost_tokens) as cause,
        sum(lost_tokens) as lost_tokens
    from misses
    group by request_id
),

uses as materialized (
    select
        reuse.workload,
        reuse.prefix_id,
        reuse.started_at,
        reuse.prompt_tokens,
        reuse.cache_read_tokens,
        reuse.cache_write_tokens,
        missed.cause,
        missed.lost_tokens
    from reuse
    left join missed using (request_id)
    where reuse.prefix_id is not null and reuse.cache_read_tokens is not null
),

chosen as (
    select
        workload,
        prefix_id,
        count(*) as uses,
        row_number() over (
            partition by workload
            order by sum(lost_tokens) desc, sum(prompt_tokens) desc, min(started_at) asc
        ) as place
    from uses
    group by workload, prefix_id
    having count(*) > 1
    qualify place <= 3
),

numbered as (
    select
        *,
        row_number() over (
            partition by uses.workload, chosen.place
            order by uses.started_at, uses.prompt_tokens, uses.cache_read_tokens
        ) as use_number
    from uses
    inner join chosen using (workload, prefix_id)
)

select
    workload,
    place,
    min(use_number) as first_use,
    local_time(min(started_at)) as local_at,
    count(*) as requests,
    count(cause) as misses,
    mode(cause order by cause) as cause,
    round(avg(cache_read_tokens))::bigint as read_tokens,
    round(avg(coalesce(cache_write_tokens, 0)))::bigint as write_tokens,
    round(avg(prompt_tokens))::bigint - read_tokens - write_tokens as uncached_tokens
from numbered
group by workload, place, (use_number - 1) // ((uses + 59) // 60)
order by workload, place, first_use;
