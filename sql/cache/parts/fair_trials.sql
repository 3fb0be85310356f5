-- The links from which a cache's own behaviour is learned, whatever workloads are chosen.
create or replace view fair_trials as
select * replace (workload_name(workload) as workload, model_name(model) as model)
from trial_sums
where is_link and is_fair;
