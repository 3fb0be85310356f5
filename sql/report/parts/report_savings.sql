-- One row per workload: its part of the plan's savings.
create or replace view report_savings as
select
    workload,
    sum(saving_usd) filter (standing = 'firm') as could_save_usd,
    sum(saving_30d_usd) filter (standing = 'firm') as could_save_30d_usd,
    sum(saving_usd) filter (standing = 'weak') as weak_saving_usd
from report_findings
group by workload;
