create or replace view policies as
-- Media rates and an aggregator's own prices are in the bill, and no policy changes them.
with bills as (
    select
        hash(text_hash(workload), provider, model) as traffic,
        sum(input_usd) as billed_usd
    from hourly_usage
    group by all
),

offered as (
    select
        *,
        unnest([one for one in scenarios if one.ended = []]) as today
    from plans
    inner join bills using (traffic)
    where planned.usd is not null
),

compared as (
    select
        *,
        -- A setting that changed inside the window is the current one from now on.
        if(today.policy = 'current', base_policy, today.policy) as next_policy,
        list_filter(
            scenarios, lambda one: one.mended = planned.mended and one.policy = next_policy
        )[1].usd as mended_usd,
        if(today.policy = 'current', 0, bill_usd - today.usd) as gain_usd
    from offered
)

select
    workload,
    provider,
    model,
    today.policy,
    billed_usd - gain_usd as input_usd,
    gain_usd as saving_usd,
    row_number() over (
        partition by traffic
        order by round(gain_usd / nullif(billed_usd, 0), 9) desc, today.position asc
    ) = 1 as is_best,
    evidence,
    reliability,
    billed_usd - bill_usd + mended_usd as planned_input_usd,
    today.policy = if(planned.policy = base_policy, 'current', planned.policy) as is_planned,
    coalesce(
        sentence('policy.' || today.policy),
        replace(sentence('policy.ttl'), '{lifetime}', duration_text(today.tail_seconds))
    ) as description
from compared
order by workload, provider, model, today.position;

comment on view policies is
'One row per priced workload, model and caching policy: what the same traffic would have cost.';
comment on column policies.workload is 'The application.';
comment on column policies.provider is 'Who bills the calls.';
comment on column policies.model is 'The serving model.';
comment on column policies.policy is
'current (the bill), off, and where offered a TTL such as 5m, 30m, 1h or 12h, 1h_head_5m_tail, '
'5m_keepalive and, for Claude Code, 1h_main_5m_subagents.';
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
