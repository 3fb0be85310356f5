-- The eight busiest deployments of each featured workload.
create or replace view report_deployments as
select
    workload,
    deployment,
    sum(requests) as requests,
    sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
    count(*) over (partition by workload) as deployments
from hourly_usage
semi join report_featured using (workload)
where deployment is not null
group by workload, deployment
qualify row_number() over (partition by workload order by sum(requests) desc, deployment asc) <= 8
order by sum(hourly_usage.requests) desc, deployment asc;
