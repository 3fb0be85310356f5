-- One row per workload and model in a table like `plan_parts`: what it costs, who can act on it,
-- the policy in force, and the faults that are worth pricing, each with a bit of its own.
create or replace macro plan_workloads(parts) as table
    with totals as (
        select
            workload,
            provider,
            model,
            any_value(mechanism) as mechanism,
            min(first_at) as first_at,
            max(last_at) as last_at,
            count(distinct utc_day) as active_days,
            sum(requests) filter (part = 'new') as request_count,
            sum(tokens) as all_tokens,
            sum(input_usd) as bill_usd,
            sum(tokens * input_rate) as no_cache_usd,
            coalesce(sum(lost_usd) filter (cause = 'unexplained'), 0) as unexplained_usd,
            coalesce(sum(requests) filter (part = 'new' and evidence = 'none'), 0) / request_count
                as unlinked_share,
            coalesce(sum(requests) filter (part = 'new' and caching = 'unknown'), 0) / request_count
                as uncounted_share,
            sum(if(is_conversation, tokens, 0)) > all_tokens / 2 as has_conversations,
            bool_or(is_subagent and format = 'claude_code') as has_subagents,
            sum(if(part = 'conversation' and evidence = 'tokens', tokens, 0))
            > worthwhile_share() * all_tokens as has_counted_turns,
            sum(read_tokens) = 0 and not bool_or(evidence = 'body') as is_unread,
            sum(lost_usd) filter (cause = 'too_short') as short_usd,
            weighted_mean(link_tokens, if(cause = 'too_short' and is_link, requests, 0))
                as short_tokens,
            any_value(min_tokens) as least_tokens,
            bool_or(has_place) as has_place,
            coalesce(bool_or(tier = 'batch'), false) as is_batch,
            max(end_tokens) filter (part in ('conversation', 'prefix'))
            > max(end_tokens) filter (part = 'head') + rounding_tokens() as has_head,
            sum(if(part = 'new' and faults != [], requests, 0)) > worthwhile_share() * request_count
                as has_faults,
            -- A few uncached requests among cached ones were left out on purpose, and stay so.
            sum(if(caching in ('off', 'unknown') and not is_too_short, tokens, 0))
            > sum(if(caching = 'on', tokens, 0)) as is_mostly_off,
            sum(long_write_tokens) = 0 and sum(short_write_tokens) > 0
            and sum(if(is_overdue, read_tokens, 0))
            >= overdue_hit_share() * sum(if(is_overdue, tokens, 0))
            and sum(if(is_overdue, requests, 0)) >= quiet_faults() as has_unlogged_ttl,
            any_value(tail_seconds) as tail_seconds,
            any_value(head_seconds) as head_seconds,
            arg_max(asked_ttl_seconds, last_at) as asked_seconds,
            sum(requests) filter (part = 'new' and not is_too_short) as long_requests,
            -- Without evidence of what repeats, a long prompt may still have a short prefix.
            sum(requests) filter (
                part = 'new' and not is_too_short
                and (caching = 'on' or has_stated_size or evidence not in ('assumed', 'none'))
            ) as proven_long_requests
        from query_table(parts)
        group by workload, provider, model
    ),

    shares as (
        select
            workload,
            provider,
            model,
            team,
            evidence,
            { 'layer': layer, 'format': format, 'gateway': gateway } as caller,
            sum(tokens) as caller_tokens,
            sum(sum(tokens)) over (partition by workload, provider, model, team) as team_tokens,
            sum(sum(if(to_seconds is null, 0, tokens))) over (
                partition by workload, provider, model, evidence
            ) as evidence_tokens
        from query_table(parts)
        group by workload, provider, model, team, evidence, layer, format, gateway
    ),

    leaders as (
        select
            workload,
            provider,
            model,
            arg_max(caller, (caller_tokens, caller)) as caller,
            arg_max_null(team, (team_tokens, team)) as team,
            arg_max(if(evidence_tokens > 0, evidence, 'none'), (evidence_tokens, evidence))::varchar
                as evidence
        from shares
        group by all
    ),

    addressed as (
        select
            totals.*,
            leaders.* exclude (workload, provider, model),
            cache_rules.ttl_choices,
            cache_rules.can_prewarm,
            case
                when totals.mechanism != 'marked'
                    then
                        case
                            when totals.model like '%gemini%' and caller.gateway is null
                                then 'gemini'
                            when regexp_matches(totals.model, 'gpt|^o\d|codex') then 'openai'
                            else 'any'
                        end
                -- A gateway takes Claude's markers and translates them.
                when totals.provider = 'bedrock' and caller.gateway is null then 'bedrock'
                else 'claude'
            end as api,
            if(
                -- Claude Code's own spans name it as their service.
                caller.layer = 'agent' or totals.workload = 'claude-code',
                [if(caller.layer = 'agent', caller.format, 'claude_code'), 'agent'],
                [
                    if(has_conversations, caller.gateway || '_' || api || '_conversation', null),
                    caller.gateway || '_' || api,
                    if(totals.provider = 'openrouter', 'openrouter', caller.gateway),
                    if(api = 'bedrock' and totals.model like '%nova%', 'nova', null),
                    api,
                    'any'
                ]
            ) as audiences,
            least(settings.until, settings.data_until) as ends_at,
            projected_days(totals.first_at, request_count, ends_at, settings.window_days) as days,
            -- A change is timed from one request to another, so a daily job counts whole days.
            greatest(totals.last_at, ends_at - interval 1 day) as seen_until,
            -- Silence counts once it is twice the usual pause. A day or two show no usual pause.
            epoch(ends_at - totals.last_at) / 86400 > if(
                active_days < episode_days(),
                retired_days(),
                quiet_lulls() * (totals.last_at::date - totals.first_at::date + 1) / active_days
            ) as is_idle,
            least(
                worthwhile_share() * bill_usd,
                greatest(least_share() * bill_usd, large_saving_usd())
            ) as bar_usd
        from totals
        inner join leaders using (workload, provider, model)
        left join cache_rules using (provider, model)
        cross join settings
    ),

    equipped as (
        select
            addressed.*,
            (
                select list(distinct actions.action_name)
                from actions
                where list_contains(addressed.audiences, actions.audience)
            ) as action_names
        from addressed
    ),

    symptoms as (
        select
            history.*,
            equipped.request_count,
            history.is_stopped and history.fault = 'replaced_setting' as is_switch,
            projected_days(
                if(history.began_at is null, null, history.healthy_until),
                history.requests,
                equipped.seen_until,
                equipped.days
            ) as fault_days,
            equipped.bar_usd * fault_days / equipped.days as fault_bar_usd,
            not history.is_stopped
            and fault_kinds.kind is not null
            and list_contains(equipped.action_names, history.fault)
            and coalesce(
                history.stake_usd >= fault_bar_usd / 2,
                history.unread_tokens >= worthwhile_share() * equipped.all_tokens
            ) as is_candidate,
            row_number() over (
                partition by workload, provider, model
                order by is_candidate desc, history.unread_tokens desc, history.fault asc
            ) as fault_rank
        from fault_history(parts) as history
        inner join equipped using (workload, provider, model)
        left join fault_kinds using (fault)
    ),

    histories as (
        select
            workload,
            provider,
            model,
            list(
                {
                    'fault': fault,
                    'bit': 1 << fault_rank,
                    'requests': requests,
                    'evidence': evidence,
                    'began_at': began_at,
                    'share': share,
                    'days': fault_days,
                    'bar_usd': fault_bar_usd / share
                } order by fault_rank
            ) filter (is_candidate and fault_rank <= most_faults()) as candidates,
            list(fault) filter (is_stopped) as stopped,
            any_value(last_at) filter (is_switch) as switched_at,
            any_value(requests_since / all_requests) filter (is_switch) as switched_share,
            arg_max(fault, requests) filter (
                fault in ('markers_dropped', 'ttl_changed') and not is_stopped
                and requests >= altered_share() * request_count
            ) as gateway_fault
        from symptoms
        group by all
    )

    select
        equipped.*,
        coalesce(histories.candidates, []) as candidates,
        coalesce(histories.stopped, []) as stopped,
        histories.gateway_fault,
        (is_idle and not bool_and(is_idle) over (partition by workload)) is true as has_moved_on,
        -- After a change of setting, only the requests since then could have been cheaper.
        histories.switched_at,
        coalesce(histories.switched_share, 1) as share,
        projected_days(histories.switched_at, few_requests(), equipped.seen_until, equipped.days)
            as switch_days,
        -- Where the setting has changed, the plan starts from the new one.
        case
            when histories.switched_at is null then 'current'
            when equipped.tail_seconds = 0 then 'off'
            when equipped.tail_seconds = 300 and equipped.head_seconds = 3600 and equipped.has_head
                then '1h_head_5m_tail'
            when equipped.tail_seconds = 3600 and equipped.has_subagents then '1h_main_5m_subagents'
            else ttl_name(equipped.tail_seconds)
        end as base_policy
    from equipped
    left join histories using (workload, provider, model);
