-- Time to the first token for hits and for misses, in the busiest workloads that have both.
create or replace view report_first_tokens as
select
    workload,
    model,
    sum(requests) as requests,
    max(median_ms / 1000) filter (outcome = 'hit') as hit_seconds,
    max(median_ms / 1000) filter (outcome = 'miss') as miss_seconds,
    max(mean_prompt_tokens) filter (outcome = 'hit') as hit_prompt_tokens,
    max(mean_prompt_tokens) filter (outcome = 'miss') as miss_prompt_tokens,
    count(*) over () as pairs
from first_token_times
group by workload, provider, model
having count(*) = 2
order by sum(first_token_times.requests) desc, workload asc, model asc
limit 6;
