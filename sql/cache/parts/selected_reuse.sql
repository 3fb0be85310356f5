-- One row per request in the window, with everything that was derived about it.
create or replace view selected_reuse as
select * replace (workload_name(workload) as workload, model_name(model) as model)
from stored_reuse
where is_selected(started_at, workload, provider, model);
