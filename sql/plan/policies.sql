create or replace view policies as
with costs as (
    select
        *,
        max(mended) filter (is_planned) over own as plan_bits
    from plan_costs
    where input_usd is not null
    window own as (partition by workload, provider, model)
),

compared as (
    select
        workload,
        provider,
        model,
        policy,
        position,
        [workload, provider, model] as traffic,
        any_value(input_usd) filter (mended = 0) as today_usd,
        any_value(facts.bill_usd) as listed_usd,
        any_value(facts.evidence) as evidence,
        any_value(reliability) as reliability,
        any_value(input_usd) filter (mended = plan_bits) as mended_usd,
        bool_or(is_planned) as is_chosen,
        policy = any_value(facts.base_policy) as is_in_force
    from costs
    group by workload, provider, model, policy, position
),

-- Media rates and an aggregator's own prices are in the bill, and no policy changes them.
bills as (
    select
        [workload, provider, model] as traffic,
        sum(input_usd) as bill_usd
    from hourly_usage
    group by all
)

select
    workload,
    provider,
    model,
    policy,
    bill_usd - if(policy = 'current', 0, listed_usd - today_usd) as input_usd,
    bill_usd - input_usd as saving_usd,
    row_number() over (
        partition by workload, provider, model
        order by round(saving_usd / nullif(bill_usd, 0), 9) desc, position asc
    ) = 1 as is_best,
    evidence,
    reliability,
    -- A setting that changed inside the window is the current one from now on.
    bill_usd - listed_usd + if(
        policy = 'current', any_value(mended_usd) filter (is_in_force) over own, mended_usd
    ) as planned_input_usd,
    if(
        policy = 'current',
        bool_or(is_chosen and is_in_force) over own,
        is_chosen and not is_in_force
    ) as is_planned,
    sentence('policy.' || policy) as description
from compared
inner join bills using (traffic)
window own as (partition by workload, provider, model)
order by workload, provider, model, position;

comment on view policies is
'One row per priced workload, model and caching policy: what the same traffic would have cost.';
comment on column policies.workload is 'The application.';
comment on column policies.provider is 'Who bills the calls.';
comment on column policies.model is 'The serving model.';
comment on column policies.policy is
'current (the bill), off, and where offered 5m, 30m, 1h, 12h, 1h_head_5m_tail, 5m_keepalive '
'and, for Claude Code, 1h_main_5m_subagents.';
comment on column policies.input_usd is 'Input cost under the policy.';
comment on column policies.saving_usd is 'The bill less that cost. Negative if it costs more.';
comment on column policies.is_best is 'True for the cheapest. A tie goes to the current policy.';
comment on column policies.evidence is
'What the gaps are mostly known from. With assumed, savings are upper bounds. With tokens, misses '
'that could not be linked make longer TTLs look dearer than they are.';
comment on column policies.reliability is
'Share of readable tokens that were read. Newly warm tokens are credited at this rate.';
comment on column policies.planned_input_usd is
'Input cost under the policy once the plan''s fixes to prompts and routing are made.';
comment on column policies.is_planned is
'True for the policy that the plan ends with, or for current.';
comment on column policies.description is 'The policy in plain words.';
