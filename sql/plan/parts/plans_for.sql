-- `plans` for a table like `link_totals`. A scenario is a policy and a set of fixes. `mended` has
-- the bit of each fault that it ends, and bit 1 for those that have stopped by themselves.
-- The plan is the cheapest scenario once each of its actions has paid for the trouble.
create or replace macro plans_for(totals) as table
    with parts as materialized (select * from plan_parts(totals)),

    workloads as materialized (select * from plan_workloads(parts)),

    offered as (
        select
            *,
            list_filter(candidates, lambda fix: mended & fix.bit > 0) as mends,
            list_transform(mends, lambda fix: fix.fault) || if(mended > 0, stopped, []) as ended,
            if(policy = '5m_keepalive', setting('keepalive_minutes') * 60 // ping_seconds(), 0)
                as pings,
            base_policy = 'off' or gateway_fault = 'markers_dropped'
            or (base_policy = 'current' and is_mostly_off) as is_off
        from workloads
        cross join unnest([0] || range(1, 2 << len(candidates), 2)) as masks (mended)
        inner join policy_choices
            on
                tail_seconds is null or (
                    mechanism in ('marked', 'implicit') and has_times
                    and ttl_choices @> [head_seconds, tail_seconds]
                    and case policy
                        -- What pings would keep warm cannot be told unless the cache works.
                        when '5m_keepalive'
                            then can_prewarm and not (is_batch or has_faults or is_mostly_off)
                        when '1h_head_5m_tail' then has_head
                        when '1h_main_5m_subagents' then has_subagents
                        else true
                    end
                )
        where mended > 0 or stopped != []
    ),

    scenarios as materialized (
        select
            columns('^(traffic|mended|ended|position|policy|pings)$'),
            columns('^(head|tail|subagent|long_ttl)_seconds$'),
            policy = base_policy as is_base,
            list_has_any(ended, ['after_varying_content', 'unmarked']) as moves_marker,
            'unknown' in ended as steadies_prefix,
            is_mostly_off or base_policy != 'current' as turns_on,
            other_write_multiple(provider, model, tail_seconds) as other_multiple,
            if(is_off and tail_seconds is not null, 'on_', '') || case
                when policy is distinct from ttl_name(tail_seconds) then policy
                when tail_seconds = default_ttl_seconds then 'short_ttl'
                when tail_seconds = set_tail_seconds and has_subagents and is_off is not true
                    then 'subagent_ttl'
                else 'long_ttl'
            end as action_name,
            if(has_moved_on, mended = 1 and is_base, mended > 0) and (
                is_base or (
                    action_name in action_names
                    -- Once expiries have ended, nothing is left for a longer life to save.
                    and not (
                        'expired' in stopped and base_policy = 'current' and is_off is not true
                        and head_seconds + pings > set_tail_seconds
                    ) is true
                )
            ) as is_open,
            coalesce(list_sum(list_transform(mends, lambda fix: fix.bar_usd)), 0)
            + if(is_base, 0, bar_usd + if(is_elaborate, elaborate_policy_share() * bill_usd, 0))
                as trouble_usd,
            nullif(bill_usd, 0) as scale_usd
        from offered
    ),

    priced as (
        select
            *,
            -- A change of policy must also pay on the last days.
            is_open and (
                is_base or recent_usd
                < max(if(is_base, recent_usd, null)) over (partition by traffic, mended)
            ) as is_advisable,
            struct_pack(
                mended, ended, position, policy, tail_seconds, action_name,
                usd, latest_usd, recent_usd, guessed_usd, variance
            ) as scenario
        from scenario_costs(parts, scenarios)
        inner join scenarios using (traffic, mended, position)
    ),

    chosen as (
        select
            traffic,
            any_value(reliability) as reliability,
            any_value(fitness) as fitness,
            list(scenario) as scenarios,
            arg_min(scenario, (
                is_advisable is not true,
                round((usd + trouble_usd) / scale_usd, 9),
                mended,
                position
            )) as planned
        from priced
        group by traffic
    )

    select * from workloads
    inner join chosen using (traffic);
