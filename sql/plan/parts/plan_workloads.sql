-- `workload_facts`, with the actions that each can take, the policy in force, and the faults that
-- are worth pricing, each with a bit of its own.
create or replace macro plan_workloads(parts) as table
    -- With no sentence for any of its audiences, an action is not advised.
    with facts as materialized (
        select
            *,
            (
                select list(distinct split_part(key, '.', 4))
                from wording
                where starts_with(key, 'plan.action.') and split_part(key, '.', 3) in audiences
            ) as action_names
        from workload_facts(parts)
    ),

    symptoms as (
        select
            history.*,
            is_stopped and fault = 'replaced_setting' as is_switch,
            fault in ('markers_dropped', 'ttl_changed') as is_gateway_fault,
            requests / request_count as request_share,
            projected_days(if(began_at is null, null, healthy_until), requests, seen_until, days)
                as fault_days,
            bar_usd * fault_days / days as fault_bar_usd,
            not (is_stopped or is_gateway_fault) and fault in action_names and coalesce(
                stake_usd >= fault_bar_usd / 2, unread_tokens >= worthwhile_share() * all_tokens
            ) as is_candidate,
            row_number() over (
                partition by traffic order by is_candidate desc, unread_tokens desc, fault asc
            ) as fault_rank
        from fault_history(parts) as history
        inner join facts using (traffic)
    ),

    histories as (
        select
            traffic,
            list(struct_pack(
                fault, bit := 1 << fault_rank, requests, evidence, began_at, share,
                days := fault_days, bar_usd := fault_bar_usd / share
            )) filter (is_candidate and fault_rank <= most_faults()) as candidates,
            list(fault) filter (is_stopped) as stopped,
            any_value(last_at) filter (is_switch) as switched_at,
            any_value(requests_since / all_requests) filter (is_switch) as switched_share,
            arg_max(fault, requests) filter (
                is_gateway_fault and not is_stopped and request_share >= altered_share()
            ) as gateway_fault
        from symptoms
        group by traffic
    )

    select
        * replace (coalesce(candidates, []) as candidates, coalesce(stopped, []) as stopped),
        -- Where the setting has changed, the plan starts from the new one.
        case
            when switched_at is null or not has_times then 'current'
            when set_tail_seconds = 0 then 'off'
            when set_tail_seconds = 300 and set_head_seconds = 3600 and has_head
                then '1h_head_5m_tail'
            when set_tail_seconds = 3600 and has_subagents then '1h_main_5m_subagents'
            else ttl_name(set_tail_seconds)
        end as base_policy
    from facts
    left join histories using (traffic);
