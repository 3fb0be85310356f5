-- One row per workload, model and fix to prompts or routing, with the losses that it would end.
create or replace view mendable_losses as
with kinds as (
    select
        *,
        coalesce(detail, hidden_detail) as fault,
        case
            when fault in ('timestamp', 'random_id') then 'move_volatile_value'
            when fault = 'tool_order' then 'sort_tools'
            when fault = 'key_order' then 'sort_keys'
            when cause = 'prefix_changed' then 'stabilise_prefix'
            when cause = 'breakpoint' then 'move_marker'
            when cause = 'rerouted' then 'route_by_prefix'
            when cause = 'concurrent' then 'warm_before_fan_out'
        end as kind,
        cause = 'expired' as is_hidden,
        sum(if(cause = 'unexplained', lost_tokens, 0)) over (
            partition by workload, provider, model
        ) as unexplained_tokens
    from loss_totals
)

select
    workload,
    provider,
    model,
    kind,
    arg_max(fault, lost_usd) as detail,
    arg_max(evidence, lost_usd) as evidence,
    sum(if(fault = 'history' or sign = 'shrank', lost_usd, 0)) > sum(lost_usd) / 4 as is_trimming,
    min(first_at) as first_at,
    max(last_at) as last_at,
    sum(requests) as requests,
    any_value(unexplained_tokens) as unexplained_tokens,
    sum(if(is_hidden, 0, lost_tokens)) as lost_tokens,
    sum(if(is_hidden, 0, paid_usd)) as paid_usd,
    sum(if(is_hidden, 0, lost_usd)) as lost_usd,
    sum(write_saving_usd) as write_saving_usd,
    -- These need the fix and the 1-hour TTL together.
    sum(if(is_hidden, lost_tokens, 0)) as hidden_tokens,
    sum(if(is_hidden, lost_usd, 0)) as hidden_usd
from kinds
where kind is not null
group by workload, provider, model, kind;
