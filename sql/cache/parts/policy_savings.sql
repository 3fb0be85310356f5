-- One row per workload, model and policy, apart for the calls that cache and those that do not.
-- A call keeps its observed reads but for those that the model says the policy adds or takes away,
-- so a fault that the policy does not touch costs the same before and after.
create or replace view policy_savings as
with totals as (
    select * from reuse_totals
),

workloads as (
    select distinct on (workload, provider, model) * from totals
),

offered as (
    select
        totals.*,
        policy_grid.policy,
        policy_grid.position,
        if(policy_grid.is_long, totals.long_write_rate, totals.short_write_rate) as write_rate,
        if(
            totals.caching = 'on',
            totals.read_tokens + totals.long_write_tokens + totals.short_write_tokens,
            totals.cacheable_tokens
        ) as marked_tokens
    from totals
    inner join cache_rules using (provider, model)
    inner join policy_grid
        on
            list_has_all(cache_rules.ttl_choices, policy_grid.needed_ttls)
            and (policy_grid.policy != '5m_keepalive' or cache_rules.can_prewarm)
    where cache_rules.mechanism in ('marked', 'implicit')
),

repriced as (
    select
        *,
        read_tokens + coalesce(
            changed_tokens[position] - (1 - overall.reliability) * gained_tokens[position], 0
        ) as policy_read_tokens,
        (prompt_tokens - marked_tokens) * input_rate
        + policy_read_tokens * read_rate
        + (marked_tokens - policy_read_tokens) * write_rate
        + case policy
            when '1h_head_5m_tail' then head_write_tokens * (long_write_rate - short_write_rate)
            when '5m_keepalive' then ping_tokens * read_rate
            else 0
        end as policy_usd,
        -- Without times, or without logged writes, there is nothing to model.
        is_long_enough and caching in ('on', 'off', 'unknown') as is_modelled
    from offered
)

select
    workload,
    provider,
    model,
    policy,
    position,
    caching = 'on' as is_caching,
    any_value(overall) as overall,
    coalesce(sum(input_usd - policy_usd) filter (is_modelled), 0) as saving_usd,
    coalesce(sum(shared_gain_tokens[position] * (write_rate - read_rate)), 0) as shared_gain_usd,
    sum(write_rate * prompt_tokens) / nullif(sum(prompt_tokens), 0) as write_rate
from repriced
group by workload, provider, model, policy, position, is_caching
-- With no tail, a long-lived head is simply the long TTL.
qualify
    policy != '1h_head_5m_tail'
    or sum(sum(tail_tokens)) over (partition by workload, policy) > 0

union all by name

select
    workload,
    provider,
    model,
    overall,
    true as is_caching,
    unnest(['current', 'off']) as policy,
    unnest([-1, 0]) as position,
    unnest([0, overall.input_usd - overall.no_cache_input_usd]) as saving_usd
from workloads;
