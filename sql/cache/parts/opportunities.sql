-- One row per change that would pay. No dollar is in two rows: each fix takes the losses of its own
-- cause, and a policy takes only what is left once the fixes are made.
create or replace view opportunities as
with savings as (
    select * from policy_savings
),

workloads as (
    select
        workload,
        provider,
        model,
        any_value(overall) as overall,
        bool_or(policy = '1h') as offers_1h
    from savings
    group by all
),

valued_fixes as (
    select
        fixes.*,
        workloads.overall,
        -- A mended prefix still meets the cache's unexplained misses.
        1 - least(fixes.unexplained_tokens / greatest(workloads.overall.predicted_tokens, 1), 1)
            as reliability,
        fixes.lost_usd * reliability + fixes.write_saving_usd as alone_usd,
        (fixes.lost_usd + fixes.hidden_usd) * reliability
        - workloads.overall.long_premium_usd * greatest(
            1 - (fixes.lost_tokens + fixes.hidden_tokens) * reliability
            / nullif(workloads.overall.short_write_tokens, 0),
            0
        ) as with_1h_usd,
        coalesce(
            workloads.offers_1h
            and workloads.overall.long_premium_usd > 0
            and fixes.hidden_usd > 0
            and is_worthwhile(with_1h_usd - alone_usd, workloads.overall.input_usd)
            and fixes.hidden_usd
            = max(fixes.hidden_usd) over (partition by workload, provider, model),
            false
        ) as needs_1h,
        if(needs_1h, with_1h_usd, alone_usd) as saving_usd
    from mendable_losses as fixes
    inner join workloads using (workload, provider, model)
),

worthwhile_fixes as (
    select * from valued_fixes
    where is_worthwhile(saving_usd, overall.input_usd)
),

mended as (
    select
        workload,
        provider,
        model,
        sum(saving_usd) as saving_usd,
        sum(lost_tokens) as lost_tokens,
        sum(paid_usd) as paid_usd,
        bool_or(needs_1h) as needs_1h
    from worthwhile_fixes
    group by all
),

candidates as (
    select
        savings.* exclude (saving_usd),
        case
            when mended.saving_usd is null or not savings.is_caching then savings.saving_usd
            -- Mending the cache and turning it off are alternatives.
            when savings.policy = 'off'
                then if(savings.saving_usd > mended.saving_usd, savings.saving_usd, 0)
            -- What pings keep warm cannot be told while a fault spoils the cache.
            when mended.needs_1h or savings.policy = '5m_keepalive' then 0
            -- Cheaper writes save nothing on tokens that a fix turns into reads.
            else
                savings.saving_usd
                - greatest(mended.paid_usd - mended.lost_tokens * savings.write_rate, 0)
                - savings.shared_gain_usd
        end as saving_usd
    from savings
    left join mended using (workload, provider, model)
    where savings.policy != 'current'
),

best_policies as (
    select *
    from candidates
    where
        is_worthwhile(saving_usd, overall.input_usd)
        -- A coding agent places its own markers and sends no pings.
        and (overall.layer is distinct from 'agent' or position <= 4)
    qualify
        row_number() over (
            partition by workload, provider, model, is_caching
            -- Two markers or a pinging job must clearly beat one setting.
            order by saving_usd - if(position > 4, 0.03 * overall.input_usd, 0) desc, position asc
        ) = 1
),

turned_off as (
    select * from best_policies
    where policy = 'off'
)

select
    workload,
    provider,
    model,
    overall,
    case
        when not is_caching then 'turn_on'
        when policy = 'off' then 'turn_off'
        when policy = '5m_keepalive' then 'keep_alive'
        else 'change_ttl'
    end as kind,
    policy,
    overall.evidence,
    overall.requests,
    overall.first_at,
    saving_usd
from best_policies

union all by name

select
    workload,
    provider,
    model,
    overall,
    kind,
    detail,
    needs_1h,
    is_trimming,
    evidence,
    requests,
    first_at,
    last_at,
    saving_usd
from worthwhile_fixes
anti join turned_off using (workload, provider, model)

union all by name

select
    workloads.workload,
    workloads.provider,
    workloads.model,
    workloads.overall,
    'log_cache_fields' as kind,
    if(workloads.overall.uncounted_share > 0.05, null, 'ttl') as detail,
    'none' as evidence
from workloads
inner join cache_rules using (provider, model)
where
    cache_rules.mechanism != 'none'
    and (workloads.overall.uncounted_share > 0.05 or workloads.overall.has_unlogged_ttl);
