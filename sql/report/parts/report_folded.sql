-- One row, if there are more workloads than the page lists: all the others together.
create or replace view report_folded as
select
    min(report_workloads.priority) as first_priority,
    count(distinct used.workload) as workloads,
    sum(used.requests) as requests,
    sum(used.cache_read_tokens) / nullif(sum(used.known_prompt_tokens), 0) as token_hit_rate,
    sum(used.input_usd) as input_usd,
    sum(used.saved_usd) as saved_usd,
    sum(used.lost_usd) as lost_usd,
    (
        select sum(others.could_save_usd)
        from report_workloads as others
        where others.priority > 500
    ) as could_save_usd
from report_usage as used
inner join report_workloads using (workload)
where report_workloads.priority > 500
having count(*) > 0;
