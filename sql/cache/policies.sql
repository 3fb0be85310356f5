create or replace view policies as
with changes as (
    select
        policy_savings.workload,
        policy_savings.provider,
        policy_savings.model,
        policy_savings.policy,
        policy_savings.position,
        -- A few uncached calls among cached ones were left out on purpose, and a TTL leaves them so.
        coalesce(
            sum(policy_savings.saving_usd) filter (
                policy_savings.is_caching or workload_evidence.is_mostly_off
            ),
            0
        ) as saving_usd
    from policy_savings
    inner join workload_evidence using (workload, provider, model)
    group by all

    union all

    select
        workload,
        provider,
        model,
        unnest(['current', 'off']) as policy,
        unnest([-1, 0]) as position,
        unnest([0, input_usd - no_cache_input_usd]) as saving_usd
    from workload_evidence
)

select
    changes.workload,
    changes.provider,
    changes.model,
    changes.policy,
    workload_evidence.input_usd - changes.saving_usd as input_usd,
    changes.saving_usd,
    row_number() over (
        partition by changes.workload, changes.provider, changes.model
        order by
            round(changes.saving_usd / nullif(workload_evidence.input_usd, 0), 9) desc,
            changes.position asc
    ) = 1 as is_best,
    workload_evidence.evidence,
    workload_evidence.reliability
from changes
inner join workload_evidence using (workload, provider, model)
where workload_evidence.input_usd is not null;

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
'What the gaps are mostly known from. With assumed, savings are upper bounds.';
comment on column policies.reliability is
'Share of readable tokens that were read. Newly warm tokens are credited at this rate.';
