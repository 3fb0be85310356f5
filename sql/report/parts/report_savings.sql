-- One row per workload: its part of the savings, also of a finding that it shares with others.
create or replace view report_savings as
select
    workload,
    sum(saving_usd) filter (confidence = 'firm') as could_save_usd,
    sum(saving_30d_usd) filter (confidence = 'firm') as could_save_30d_usd,
    sum(saving_usd) filter (confidence = 'weak') as weak_saving_usd
from plan_steps
where not is_too_small
group by workload;
