-- One row per workload and model whose logged bodies nearly all show one change in the prompt.
-- Where only some bodies are logged, they speak for the others.
create or replace view shown_changes as
select
    workload_name(workload) as workload,
    provider,
    model_name(model) as model,
    change_detail as shown_change
from trial_sums
where is_link and evidence = 'body'
group by workload_name(workload), provider, model_name(model), change_detail
qualify
    change_detail is not null
    and sum(requests) >= failing_share()
    * sum(sum(requests)) over (partition by workload_name(workload), provider, model_name(model));
