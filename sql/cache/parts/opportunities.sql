-- One row per change that would pay. No dollar is in two rows: each fix takes the losses of its own
-- cause, and a policy takes only what is left once the fixes are made.
create or replace view opportunities as
with unexplained as (
    select
        workload,
        provider,
        model,
        sum(lost_tokens) as lost_tokens
    from loss_totals
    where cause = 'unexplained'
    group by all
),

fixable_losses as (
    select
        *,
        case
            when detail in ('timestamp', 'random_id') then 'move_volatile_value'
            when detail = 'tool_order' then 'sort_tools'
            when detail = 'key_order' then 'sort_keys'
            when cause = 'prefix_changed' then 'stabilise_prefix'
            when cause = 'breakpoint' then 'move_marker'
            when cause = 'rerouted' then 'route_by_prefix'
            when cause = 'concurrent' then 'warm_before_fan_out'
        end as kind
    from loss_totals
    where kind is not null
),

fixes as (
    select
        fixable_losses.workload,
        fixable_losses.provider,
        fixable_losses.model,
        fixable_losses.kind,
        arg_max(fixable_losses.detail, fixable_losses.lost_usd) as detail,
        arg_max(fixable_losses.evidence, fixable_losses.lost_usd) as evidence,
        sum(fixable_losses.requests) as requests,
        sum(fixable_losses.lost_tokens) as lost_tokens,
        sum(fixable_losses.paid_usd) as paid_usd,
        -- A mended prefix still meets the cache's unexplained misses.
        sum(fixable_losses.lost_usd) * (
            1 - coalesce(
                least(
                    any_value(coalesce(unexplained.lost_tokens, 0))
                    / nullif(any_value(workload_evidence.predicted_tokens), 0),
                    any_value(if(unexplained.lost_tokens is null, 0, 1))
                ),
                0
            )
        ) + sum(fixable_losses.write_saving_usd) as saving_usd,
        any_value(workload_evidence.input_usd) as input_usd
    from fixable_losses
    inner join workload_evidence using (workload, provider, model)
    left join unexplained using (workload, provider, model)
    group by all
    having is_worthwhile(saving_usd, any_value(workload_evidence.input_usd))
),

fix_totals as (
    select
        workload,
        provider,
        model,
        sum(saving_usd) as saving_usd,
        sum(lost_tokens) as lost_tokens,
        sum(paid_usd) as paid_usd
    from fixes
    group by all
),

candidates as (
    select
        policy_savings.workload,
        policy_savings.provider,
        policy_savings.model,
        policy_savings.policy,
        policy_savings.position,
        policy_savings.is_caching,
        -- Cheaper writes save nothing on tokens that a fix turns into reads.
        policy_savings.saving_usd - greatest(
            if(
                policy_savings.is_caching,
                fix_totals.paid_usd - fix_totals.lost_tokens * policy_savings.write_rate,
                0
            ),
            0
        ) as saving_usd
    from policy_savings
    left join fix_totals using (workload, provider, model)

    union all

    select
        workload_evidence.workload,
        workload_evidence.provider,
        workload_evidence.model,
        'off' as policy,
        0 as position,
        true as is_caching,
        workload_evidence.input_usd - workload_evidence.no_cache_input_usd as saving_usd
    from workload_evidence
    left join fix_totals using (workload, provider, model)
    -- Mending the cache and turning it off are alternatives.
    where
        workload_evidence.input_usd - workload_evidence.no_cache_input_usd
        > coalesce(fix_totals.saving_usd, 0)
),

best_policies as (
    select
        candidates.*,
        workload_evidence.evidence,
        workload_evidence.requests
    from candidates
    inner join workload_evidence using (workload, provider, model)
    where
        is_worthwhile(candidates.saving_usd, workload_evidence.input_usd)
        -- A coding agent places its own markers and sends no pings.
        and (workload_evidence.layer is distinct from 'agent' or candidates.position <= 4)
    qualify
        row_number() over (
            partition by candidates.workload, candidates.provider, candidates.model, candidates.is_caching
            -- Two markers or a pinging job must clearly beat one setting.
            order by
                candidates.saving_usd
                - if(candidates.position > 4, 0.03 * workload_evidence.input_usd, 0) desc,
                candidates.position asc
        ) = 1
)

select
    workload,
    provider,
    model,
    case
        when not is_caching then 'turn_on'
        when policy = 'off' then 'turn_off'
        when policy = '5m_keepalive' then 'keep_alive'
        else 'change_ttl'
    end as kind,
    policy,
    null::varchar as detail,
    evidence,
    requests,
    saving_usd
from best_policies

union all

select
    fixes.workload,
    fixes.provider,
    fixes.model,
    fixes.kind,
    null as policy,
    fixes.detail,
    fixes.evidence,
    fixes.requests,
    fixes.saving_usd
from fixes
anti join best_policies
    on
        fixes.workload = best_policies.workload
        and fixes.provider = best_policies.provider
        and fixes.model = best_policies.model
        and best_policies.policy = 'off';
