-- The uses of the three prefixes of each workload that carry the most input. A
-- conversation is a prefix too. Past 60 uses, a row is the mean of several in a row.
create or replace view report_uses as
with uses as materialized (
    select
        request_id,
        workload,
        prefix_id,
        started_at,
        prompt_tokens,
        cache_read_tokens,
        cache_write_tokens
    from reuse
    where prefix_id is not null and cache_read_tokens is not null
),

largest as (
    select
        workload,
        prefix_id,
        count(*) as uses,
        row_number() over (
            partition by workload order by sum(prompt_tokens) desc, min(started_at) asc
        ) as place
    from uses
    group by workload, prefix_id
    having count(*) > 1
    qualify place <= 3
),

missed as (
    select
        request_id,
        max_by(cause, lost_tokens) as cause
    from misses
    group by request_id
),

numbered as (
    select
        *,
        row_number() over (
            partition by uses.workload, largest.place order by uses.started_at, uses.request_id
        ) as use_number
    from uses
    inner join largest using (workload, prefix_id)
    left join missed using (request_id)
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
