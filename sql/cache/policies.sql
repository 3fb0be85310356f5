create or replace view policies as
with changes as (
    select
        workload,
        provider,
        model,
        policy,
        position,
        any_value(overall) as overall,
        -- A few uncached calls among cached ones were left out on purpose, and stay so.
        sum(if(is_caching or overall.is_mostly_off, saving_usd, 0)) as saving_usd
    from policy_savings
    where overall.input_usd is not null
    group by workload, provider, model, policy, position
)

select
    workload,
    provider,
    model,
    policy,
    overall.input_usd - saving_usd as input_usd,
    saving_usd,
    row_number() over (
        partition by workload, provider, model
        order by round(saving_usd / nullif(overall.input_usd, 0), 9) desc, position asc
    ) = 1 as is_best,
    overall.evidence,
    overall.reliability
from changes
order by workload, provider, model, position;

comment on view policies is
'One row per priced workload, model and caching policy: what the same traffic would have cost.';
comment on column policies.workload is 'The application.';
comment on column policies.provider is 'Who bills the calls.';
comment on column policies.model is 'The serving model.';
comment on column policies.policy is
'current (the bill), off, and where offered 5m, 30m, 1h, 12h, 1h_head_5m_tail and 5m_keepalive.';
comment on column policies.input_usd is 'Input cost under the policy.';
comment on column policies.saving_usd is 'The bill less that cost. Negative if it costs more.';
comment on column policies.is_best is 'True for the cheapest. A tie goes to the current policy.';
comment on column policies.evidence is
'What the gaps are mostly known from. With assumed, savings are upper bounds. With tokens, misses '
'that could not be linked make longer TTLs look dearer than they are.';
comment on column policies.reliability is
'Share of readable tokens that were read. Newly warm tokens are credited at this rate.';
