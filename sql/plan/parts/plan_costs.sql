-- One row per workload, model and scenario: its input cost, and whether the plan ends there.
-- `mended` has the bit of each fault that the scenario ends, and bit 1 for those that have stopped.
-- The plan is the cheapest scenario once each of its actions has paid for the trouble.
create or replace view plan_costs as
with parts as materialized (
    select * from plan_parts
),

workloads as materialized (
    select * from plan_workloads(parts)
),

scenarios as materialized (
    select
        workloads.workload,
        workloads.provider,
        workloads.model,
        workloads as facts,
        choices.*,
        masks.mended,
        list_filter(workloads.candidates, lambda fix: masks.mended & fix.bit > 0) as mends,
        list_transform(mends, lambda fix: fix.fault)
        || if(masks.mended > 0, workloads.stopped, []) as ended,
        list_has_any(ended, ['after_varying_content', 'unmarked']) as moves_marker,
        if(choices.policy = '5m_keepalive', settings.keepalive_minutes * 60 // ping_seconds(), 0)
            as pings,
        workloads.is_mostly_off or workloads.base_policy != 'current' as turns_on,
        case
            when choices.tail_seconds is null then choices.policy
            when
                workloads.base_policy = 'off' or workloads.gateway_fault = 'markers_dropped'
                or (workloads.base_policy = 'current' and workloads.is_mostly_off)
                then 'on_' || choices.policy
            when choices.policy = '1h' and workloads.tail_seconds = 3600 and workloads.has_subagents
                then '1h_subagents'
            else choices.policy
        end as action_name
    from workloads
    cross join settings
    cross join unnest([0] || range(1, 2 << len(workloads.candidates), 2)) as masks (mended)
    inner join policy_choices as choices
        on
            choices.tail_seconds is null or (
                workloads.mechanism in ('marked', 'implicit')
                and workloads.ttl_choices @> [choices.head_seconds, choices.tail_seconds]
                and case choices.policy
                    -- What pings would keep warm cannot be told unless the cache works.
                    when '5m_keepalive'
                        then workloads.can_prewarm and not (is_batch or has_faults or is_mostly_off)
                    when '1h_head_5m_tail' then workloads.has_head
                    when '1h_main_5m_subagents' then workloads.has_subagents
                    else true
                end
            )
),

costs as (
    select * from scenario_costs(parts, scenarios)
),

priced as (
    select
        scenarios.*,
        costs.* exclude (workload, provider, model, mended, policy),
        any_value(costs.recent_usd) filter (scenarios.policy = facts.base_policy) over (
            partition by workload, provider, model, mended
        ) as unchanged_usd,
        if(facts.has_moved_on, scenarios.mended = 1, scenarios.mended > 0) and (
            scenarios.policy = facts.base_policy or (
                scenarios.policy != 'current'
                and not facts.has_moved_on
                and list_contains(facts.action_names, scenarios.action_name)
                and costs.recent_usd < unchanged_usd
                -- Once expiries have ended, nothing is left for a longer life to save.
                and not (
                    list_contains(facts.stopped, 'expired') and facts.base_policy = 'current'
                    and scenarios.head_seconds + scenarios.pings > facts.tail_seconds
                    and not starts_with(scenarios.action_name, 'on_')
                ) is true
            )
        ) as is_open,
        coalesce(list_sum(list_transform(scenarios.mends, lambda fix: fix.bar_usd)), 0) + if(
            scenarios.policy = facts.base_policy,
            0,
            facts.bar_usd + if(scenarios.is_elaborate, elaborate_policy_share() * facts.bill_usd, 0)
        ) as trouble_usd
    from scenarios
    inner join costs using (workload, provider, model, mended, policy)
)

select
    workload,
    nullif(provider, '') as provider,
    nullif(model, '') as model,
    facts,
    mended,
    mends,
    ended,
    policy,
    position,
    action_name,
    input_usd,
    recent_usd,
    guessed_usd,
    variance,
    reliability,
    fitness,
    row_number() over (
        partition by workload, provider, model
        order by
            is_open desc,
            round((input_usd + trouble_usd) / nullif(facts.bill_usd, 0), 9) asc,
            mended asc,
            position asc
    ) = 1 as is_planned
from priced;
