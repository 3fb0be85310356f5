-- One row per featured workload and day, for the last 90 days.
create or replace view report_workload_days as
select
    workload,
    day,
    cache_read_tokens / nullif(known_prompt_tokens, 0) as token_hit_rate
from report_usage
semi join report_featured using (workload)
qualify day > max(day) over () - 90
order by day;
