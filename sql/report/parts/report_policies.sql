-- One row per featured workload, model and policy, the cheapest first.
create or replace view report_policies as
select
    *,
    is_worthwhile(saving_usd, input_usd + saving_usd) as is_worthwhile
from policies
semi join report_featured using (workload)
order by is_best desc, input_usd asc, policy asc;
