-- One row per workload and model in a table like `plan_parts`: what it costs, what its log shows,
-- and the audiences whose actions it can take, the closest first.
create or replace macro workload_facts(parts) as table
    with totals as (
        select
            traffic,
            any_value(columns('^(workload|provider|model|is_proven)$')),
            any_value(columns('^(head|tail)_seconds$')) as "set_\1_seconds",  -- noqa: RF05
            min(first_at) as first_at,
            max(last_at) as last_at,
            count(distinct utc_day) as active_days,
            sum(if(part = 'new', requests, 0)) as request_count,
            sum(tokens) as all_tokens,
            sum(input_usd) as bill_usd,
            sum(tokens * input_rate) as no_cache_usd,
            sum(if(cause = 'unexplained', lost_usd, 0)) as unexplained_usd,
            sum(if(part = 'new' and evidence = 'none', requests, 0)) / request_count
                as unlinked_share,
            sum(if(part = 'new' and caching = 'unknown', requests, 0)) / request_count
                as uncounted_share,
            -- Requests with no time keep entries warm unseen, so the others' gaps look too long.
            sum(if(part = 'new' and first_at is null, requests, 0))
            <= biased_share() * request_count as has_times,
            sum(if(is_conversation, tokens, 0)) > all_tokens / 2 as has_conversations,
            bool_or(is_subagent and format = 'claude_code') as has_subagents,
            sum(if(part = 'conversation' and evidence = 'tokens', tokens, 0))
            > worthwhile_share() * all_tokens as has_counted_turns,
            sum(if(cause = 'too_short', lost_usd, 0)) as short_usd,
            weighted_mean(link_tokens, if(cause = 'too_short' and is_link, requests, 0))
                as short_tokens,
            bool_or(has_place) as has_place,
            bool_or(tier = 'batch') is true as is_batch,
            max(if(part in ('conversation', 'prefix'), end_tokens, null))
            > max(if(part = 'head', end_tokens, null)) + rounding_tokens() as has_head,
            sum(if(part = 'new' and faults != '', requests, 0)) > worthwhile_share() * request_count
                as has_faults,
            -- A few uncached requests among cached ones were left out on purpose, and stay so.
            sum(if(caching in ('off', 'unknown') and not is_too_short, tokens, 0))
            > sum(if(caching = 'on', tokens, 0)) as is_mostly_off,
            not any_value(has_long_writes) and sum(short_write_tokens) > 0
            and sum(if(is_overdue, read_tokens - overdue_hit_share() * tokens, 0)) >= 0
            and sum(if(is_overdue, requests, 0)) >= quiet_faults() as has_unlogged_ttl,
            arg_max(asked_ttl_seconds, last_at) as asked_seconds,
            sum(if(part = 'new' and not is_too_short, requests, 0)) / request_count as long_share,
            -- Without evidence of what repeats, a long prompt may still have a short prefix.
            sum(if(
                part = 'new' and not is_too_short
                and (caching = 'on' or has_stated_size or evidence not in ('assumed', 'none')),
                requests, 0
            )) / request_count as surely_long_share
        from query_table(parts)
        group by traffic
    ),

    shares as (
        select
            traffic,
            team,
            evidence,
            struct_pack(layer, format, gateway) as caller,
            sum(tokens) as caller_tokens,
            sum(caller_tokens) over (partition by traffic, team) as team_tokens,
            sum(sum(if(to_seconds is null, 0, tokens))) over (partition by traffic, evidence)
                as evidence_tokens
        from query_table(parts)
        group by traffic, team, evidence, layer, format, gateway
    ),

    leaders as (
        select
            traffic,
            arg_max(caller, (caller_tokens, caller)) as caller,
            arg_max_null(team, (team_tokens, team)) as team,
            arg_max(if(evidence_tokens > 0, evidence, 'none'), (evidence_tokens, evidence))::varchar
                as evidence
        from shares
        group by traffic
    ),

    addressed as (
        select
            totals.*,
            leaders.* exclude (traffic),
            rules.* exclude (provider, model),
            case
                -- A gateway takes Claude's markers and translates them.
                when mechanism = 'marked' and totals.provider = 'bedrock' and caller.gateway is null
                    then 'bedrock'
                when mechanism = 'marked' then 'claude'
                when totals.model like '%gemini%' and caller.gateway is null then 'gemini'
                when regexp_matches(totals.model, 'gpt|^o\d|codex') then 'openai'
                else 'any'
            end as api,
            setting('ends_at') as ends_at,
            projected_days(first_at, request_count, ends_at, setting('window_days')) as days,
            -- A change is timed from one request to another, so a daily job counts whole days.
            greatest(last_at, ends_at - interval 1 day) as seen_until,
            -- Silence counts once it is twice the usual pause. A day or two show no usual pause.
            epoch(ends_at - last_at) / 86400 > if(
                active_days < episode_days(),
                retired_days(),
                quiet_lulls() * (last_at::date - first_at::date + 1) / active_days
            ) as is_idle,
            least(
                worthwhile_share() * bill_usd,
                greatest(least_share() * bill_usd, large_saving_usd())
            ) as bar_usd
        from totals
        inner join leaders using (traffic)
        left join cache_rules as rules
            on hash(totals.provider, totals.model) = hash(rules.provider, rules.model)
    )

    select
        *,
        case
            when caller.layer = 'agent' then [caller.format, 'agent']
            -- Claude Code's own spans name it as their service.
            when workload = 'claude-code' then ['claude_code', 'agent']
            else [
                if(has_conversations, caller.gateway || '_' || api || '_conversation', null),
                caller.gateway || '_' || api,
                if(provider = 'openrouter', 'openrouter', caller.gateway),
                if(api = 'bedrock' and model like '%nova%', 'nova', null),
                api,
                'any'
            ]
        end as audiences,
        (is_idle and not bool_and(is_idle) over (partition by workload)) is true as has_moved_on
    from addressed;
