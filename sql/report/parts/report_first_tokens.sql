-- The median time to the first token of recent hits and misses, where misses are slower.
create or replace view report_first_tokens as
select
    workload,
    model,
    count(*) as requests,
    median(ttft_ms / 1000) filter (cache_read_tokens * 2 >= prompt_tokens) as hit_seconds,
    median(ttft_ms / 1000) filter (cache_read_tokens * 2 < prompt_tokens) as miss_seconds
from requests
where ttft_ms is not null and started_at >= (select report_recent.requests_since from report_recent)
group by workload, model
having miss_seconds > (1 + slower_share()) * hit_seconds
order by count(*) desc, workload asc, model asc;
