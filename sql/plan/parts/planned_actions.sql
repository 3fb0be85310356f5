-- One row per action of a table like `plans`, in the order to take them, each priced after the
-- earlier ones, and with the reason to doubt it.
create or replace macro planned_actions(all_plans) as table
    with chosen as (
        select
            *,
            map_from_entries([(one.mended || one.policy, one) for one in scenarios]) as prices,
            unnest(list_filter(candidates, lambda fix: planned.mended & fix.bit > 0) || if(
                planned.policy = base_policy,
                [],
                -- After a change of setting, only the requests since then could have been cheaper.
                [{
                    'fault': planned.action_name,
                    'bit': 0,
                    'requests': request_count * coalesce(switched_share, 1),
                    'evidence': evidence,
                    'began_at': switched_at,
                    'share': coalesce(switched_share, 1),
                    'days': projected_days(switched_at, few_requests(), seen_until, days),
                    'bar_usd': bar_usd
                }]
            )) as fix
        from query_table(all_plans)
        where planned.usd is not null
    ),

    weighed as (
        select
            chosen.*,
            fix.bit = 0 as is_policy,
            prices[1 || base_policy].usd
            - prices[(1 | fix.bit) || if(is_policy, planned.policy, base_policy)].usd as alone_usd,
            prices[(planned.mended - fix.bit) || if(is_policy, base_policy, planned.policy)]
                as without_it,
            -- A fix rests on the misses that it removes, and those are the model's error.
            if(is_policy, backtest.cost_error, null) as model_error
        from chosen
        left join backtest
            on traffic = hash(text_hash(backtest.workload), backtest.provider, backtest.model)
    ),

    doubted as (
        select
            *,
            abs(planned.guessed_usd - without_it.guessed_usd)
            > guessed_share() * (without_it.usd - planned.usd) as is_guessed,
            case
                when not has_times then 'untimed'
                when fix.fault = 'off' and evidence in ('tokens', 'none') then 'unlinked'
                when
                    fix.fault = 'off'
                    and (fitness < 1 - unfit_error() or (has_faults and evidence != 'body'))
                    then 'unexplained'
                when fix.fault = 'off' then null
                when is_policy and uncounted_share > 0.5 then 'no_counts'
                when fix.evidence = 'assumed' then 'assumed'
                when fix.fault = 'paused' then 'paused'
                when is_guessed and fix.fault in ('unknown', 'after_varying_content') then 'guessed'
                when is_guessed and not is_proven then 'unproven'
                when is_guessed then if(is_policy, 'assumed', 'guessed')
                when fix.fault = 'history' then 'trimmed'
                when fitness < 1 - unfit_error() then 'unexplained'
                when abs(model_error) > unfit_error() then 'unfit'
                -- Counts find a conversation's hits, and lose some of its misses.
                when has_counted_turns then 'unlinked'
                when fix.evidence in ('tokens', 'none') and unlinked_share > guessed_share()
                    then 'unlinked'
            end as model_doubt,
            case when fix.requests < few_requests() then 'few' when is_idle then 'retired' end
                as traffic_doubt
        from weighed
    ),

    ordered as (
        select
            *,
            coalesce(model_doubt, traffic_doubt) as own_doubt,
            row_number() over (
                partition by traffic
                order by alone_usd < fix.bar_usd, own_doubt is not null, -alone_usd, fix.fault
            ) as step
        from doubted
    ),

    stepped as (
        select
            *,
            1 | bit_or(fix.bit) over so_far as bits,
            if(bool_or(is_policy) over so_far, planned.policy, base_policy) as policy_so_far,
            prices[bits || policy_so_far] as after_it,
            prices[(bits - fix.bit) || if(is_policy, base_policy, policy_so_far)] as before_it,
            lead(step) over so_far is not null as has_next
        from ordered
        window so_far as (partition by traffic order by step)
    ),

    valued as (
        select
            *,
            (before_it.usd - after_it.usd) * fix.share as saving_usd,
            before_it.usd - after_it.usd < fix.bar_usd and has_next as is_enabler,
            -- Chance, and then the model's own error.
            range_deviations() * sqrt(abs(after_it.variance - before_it.variance) * fix.share)
            + abs(saving_usd) * greatest(abs(model_error), worthwhile_share()) as margin_usd,
            coalesce(own_doubt, if(margin_usd > saving_usd and not is_enabler, 'few', null))
                as reason
        from stepped
    )

    select
        traffic,
        step,
        fix.fault as action_name,
        if(is_policy, planned.policy, null) as policy,
        saving_usd,
        if(fix.began_at is null, before_it.recent_usd - after_it.recent_usd, saving_usd)
            as recent_usd,
        abs(after_it.guessed_usd - before_it.guessed_usd) * fix.share as guessed_usd,
        least(saving_usd, greatest(least(saving_usd - margin_usd - guessed_usd, recent_usd), 0))
            as low_usd,
        greatest(saving_usd + margin_usd, recent_usd) as high_usd,
        fix.days,
        coalesce(
            (before_it.latest_usd - after_it.latest_usd) * fix.share
            / nullif(round(saving_usd, 9), 0),
            1
        ) * 30 / fix.days as to_30_days,
        fix.began_at,
        fix.evidence,
        model_error,
        -- What pays only with other actions is as doubtful as any of them.
        if(alone_usd < fix.bar_usd, count(reason) over whole, count(reason) over so_far) > 0
            as is_chained,
        coalesce(reason, if(is_chained, 'chained', null)) as doubt,
        case when is_enabler then 'enables' when step > 1 then 'follows' end as note
    from valued
    window
        whole as (partition by traffic),
        so_far as (partition by traffic order by step);
