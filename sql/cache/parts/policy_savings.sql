-- One row per workload, model and policy, apart for the calls that cache and those that do not.
-- A call keeps its observed reads but for those that the model says the policy adds or takes away,
-- so a fault that the policy does not touch costs the same before and after.
create or replace view policy_savings as
with offered as (
    select
        reuse_totals.*,
        policy_grid.policy,
        policy_grid.position,
        workload_evidence.reliability,
        case policy_grid.write_ttl_seconds
            when 300 then reuse_totals.write_5m_rate
            when 1800 then reuse_totals.write_30m_rate
            when 3600 then reuse_totals.write_1h_rate
            when 43200 then reuse_totals.write_12h_rate
        end as write_rate
    from reuse_totals
    inner join workload_evidence using (workload, provider, model)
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
        read_tokens + changed_tokens[position] - (1 - reliability) * gained_tokens[position]
            as policy_read_tokens,
        (prompt_tokens - marked_up_to_tokens) * input_rate
        + policy_read_tokens * read_rate
        + (marked_up_to_tokens - policy_read_tokens) * write_rate
        + case policy
            when '1h_head_5m_tail' then head_write_tokens * (write_1h_rate - write_5m_rate)
            when '5m_keepalive' then ping_tokens * read_rate
            else 0
        end as policy_usd
    from offered
)

select
    workload,
    provider,
    model,
    policy,
    position,
    caching = 'on' as is_caching,
    -- Without times, or without logged writes, there is nothing to model.
    coalesce(
        sum(input_usd - policy_usd) filter (
            is_long_enough and caching in ('on', 'off', 'unknown')
        ),
        0
    ) as saving_usd,
    sum(write_rate * prompt_tokens) / nullif(sum(prompt_tokens), 0) as write_rate,
    coalesce(sum(tail_tokens), 0) as tail_tokens
from repriced
where write_rate is not null
group by workload, provider, model, policy, position, is_caching
-- With no tail, a long-lived head is simply the long TTL.
qualify
    policy != '1h_head_5m_tail'
    or sum(sum(repriced.tail_tokens)) over (partition by workload, provider, model, policy) > 0;
