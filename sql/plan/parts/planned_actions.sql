-- One row per action of the plan, in the order to take them, each priced after the earlier ones.
create or replace macro planned_actions(costs) as table
    with plans as (
        select
            workload,
            provider,
            model,
            any_value(facts) as facts,
            any_value(fitness) as fitness,
            map(
                list(mended || policy),
                list({
                    'usd': input_usd,
                    'recent_usd': recent_usd,
                    'guessed_usd': guessed_usd,
                    'variance': variance
                })
            ) as prices,
            any_value(mended) filter (is_planned) as all_bits,
            any_value(mends) filter (is_planned) as fixes,
            any_value(policy) filter (is_planned) as last_policy,
            any_value(action_name) filter (is_planned) as policy_action
        from query_table(costs)
        where input_usd is not null
        group by workload, provider, model
    ),

    chosen as (
        select
            plans.*,
            unnest(
                fixes || if(
                    last_policy = facts.base_policy,
                    [],
                    [{
                        'fault': policy_action,
                        'bit': 0,
                        'requests': facts.request_count * facts.share,
                        'evidence': facts.evidence,
                        'began_at': facts.switched_at,
                        'share': facts.share,
                        'days': facts.switch_days,
                        'bar_usd': facts.bar_usd
                    }]
                )
            ) as fix
        from plans
    ),

    weighed as (
        select
            chosen.*,
            fix.bit = 0 as is_policy,
            prices[1 || facts.base_policy].usd
            - prices[(1 | fix.bit) || if(is_policy, last_policy, facts.base_policy)].usd
                as alone_usd,
            prices[all_bits || last_policy] as with_it,
            prices[(all_bits - fix.bit) || if(is_policy, facts.base_policy, last_policy)]
                as without_it,
            -- A fix rests on the misses that it removes, and those are the model's error.
            if(is_policy, backtest.cost_error, null) as model_error,
            case
                when fix.fault = 'off'
                    then
                        case
                            when facts.evidence in ('tokens', 'none') then 'unlinked'
                            when
                                fitness < 1 - unfit_error()
                                or (facts.has_faults and facts.evidence != 'body')
                                then 'unexplained'
                        end
                when is_policy and facts.uncounted_share > 0.5 then 'no_counts'
                when fix.evidence = 'assumed' then 'assumed'
                when fix.fault = 'paused' then 'paused'
                when
                    abs(with_it['guessed_usd'] - without_it['guessed_usd'])
                    > guessed_share() * (without_it['usd'] - with_it['usd'])
                    then if(is_policy, 'assumed', 'guessed')
                when fix.fault = 'history' then 'trimmed'
                when fitness < 1 - unfit_error() then 'unexplained'
                when abs(model_error) > unfit_error() then 'unfit'
                -- Counts find a conversation's hits, and lose some of its misses.
                when facts.has_counted_turns or (
                    fix.evidence in ('tokens', 'none') and facts.unlinked_share > guessed_share()
                ) then 'unlinked'
            end as model_doubt,
            coalesce(
                model_doubt,
                case
                    when fix.requests < few_requests() then 'few'
                    when facts.is_idle then 'retired'
                end
            ) as own_doubt
        from chosen
        left join backtest using (workload, provider, model)
    ),

    ordered as (
        select
            *,
            row_number() over (
                partition by workload, provider, model
                order by alone_usd < fix.bar_usd, own_doubt is not null, -alone_usd, fix.fault
            ) as step
        from weighed
    ),

    stepped as (
        select
            *,
            1 | bit_or(fix.bit) over so_far as bits,
            if(bool_or(is_policy) over so_far, last_policy, facts.base_policy) as policy_so_far,
            prices[bits || policy_so_far] as after_it,
            prices[(bits - fix.bit) || if(is_policy, facts.base_policy, policy_so_far)]
                as before_it,
            before_it['usd'] - after_it['usd'] as step_usd,
            step_usd < fix.bar_usd and step < count(*) over whole as is_enabler,
            -- 90% of a normal distribution, and then the model's own error.
            1.645 * sqrt(abs(after_it['variance'] - before_it['variance']) * fix.share)
            + abs(step_usd) * fix.share * greatest(abs(model_error), worthwhile_share())
                as margin_usd
        from ordered
        window
            whole as (partition by workload, provider, model),
            so_far as (partition by workload, provider, model order by step)
    )

    select
        workload,
        provider,
        model,
        facts,
        step,
        fix.fault as action_name,
        if(is_policy, last_policy, null) as policy,
        step_usd * fix.share as saving_usd,
        margin_usd,
        if(
            fix.began_at is null, before_it['recent_usd'] - after_it['recent_usd'], saving_usd
        ) as recent_usd,
        abs(after_it['guessed_usd'] - before_it['guessed_usd']) * fix.share as guessed_usd,
        fix.days,
        fix.began_at,
        fix.evidence,
        model_error,
        coalesce(own_doubt, if(margin_usd > saving_usd and not is_enabler, 'few', null)) as reason,
        -- What pays only with other actions is as doubtful as any of them.
        if(alone_usd < fix.bar_usd, count(reason) over whole, count(reason) over so_far) > 0
            as is_chained,
        coalesce(reason, if(is_chained, 'chained', null)) as doubt,
        case when is_enabler then 'enables' when step > 1 then 'follows' end as note
    from stepped
    window
        whole as (partition by workload, provider, model),
        so_far as (partition by workload, provider, model order by step);
