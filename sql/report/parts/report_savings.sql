-- One row per workload: its part of the savings, also of a finding that it shares with others.
create or replace view report_savings as
with advised as (
    select
        unnest(workloads) as workload,
        provider,
        model,
        step,
        action
    from report_findings
    where standing != 'small'
)

select
    plan_steps.workload,
    sum(plan_steps.saving_usd) filter (plan_steps.confidence = 'firm') as could_save_usd,
    sum(plan_steps.saving_30d_usd) filter (plan_steps.confidence = 'firm') as could_save_30d_usd,
    sum(plan_steps.saving_usd) filter (plan_steps.confidence = 'weak') as weak_saving_usd
from plan_steps
semi join advised
    on
        plan_steps.workload = advised.workload
        and plan_steps.step = advised.step
        and plan_steps.action = advised.action
        and coalesce(plan_steps.provider = advised.provider, true)
        and coalesce(plan_steps.model = advised.model, true)
group by plan_steps.workload;
