-- The recent requests of the three conversations or named prefixes of each workload that
-- lost most, else of its largest. Past 60 requests, a row is the mean of several in a row.
create or replace view report_uses as
with missed as (
    select
        request_id,
        max_by(cause, lost_tokens) as cause,
        sum(lost_tokens) as lost_tokens
    from report_misses
    group by request_id
),

uses as materialized (
    select
        requests.workload,
        concat_ws('/', coalesce(requests.session_id, requests.prefix_id), requests.agent_id)
            as thread,
        requests.started_at,
        requests.uncached_tokens,
        requests.cache_read_tokens,
        requests.cache_write_tokens,
        requests.prompt_tokens,
        missed.cause,
        missed.lost_tokens
    from requests
    left join missed using (request_id)
    where
        requests.started_at >= (select report_recent.requests_since from report_recent)
        and requests.cache_read_tokens is not null
),

chosen as (
    select
        workload,
        thread,
        count(*) as uses,
        row_number() over (
            partition by workload
            order by sum(lost_tokens) desc, sum(prompt_tokens) desc, thread asc
        ) as place
    from uses
    group by workload, thread
    having count(*) > 1
    qualify place <= 3
),

numbered as (
    select
        *,
        row_number() over (
            partition by workload, chosen.place
            order by uses.started_at, uses.prompt_tokens, uses.cache_read_tokens
        ) as use_number
    from uses
    inner join chosen using (workload, thread)
)

select
    workload,
    thread,
    place,
    min(use_number) as first_use,
    local_time(min(started_at)) as local_at,
    count(*) as requests,
    count(cause) as misses,
    mode(cause order by cause) as cause,
    round(avg(cache_read_tokens))::bigint as read_tokens,
    round(avg(coalesce(cache_write_tokens, 0)))::bigint as write_tokens,
    round(avg(uncached_tokens))::bigint as uncached_tokens
from numbered
group by workload, thread, place, (use_number - 1) // ((uses + 59) // 60);
