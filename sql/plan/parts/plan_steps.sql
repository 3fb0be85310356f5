-- One row per workload, model and thing to do, in words: the plan, then what has no price.
create or replace view plan_steps as
with costs as materialized (
    select * from plan_costs
),

notices as (
    select
        workload,
        provider,
        model,
        facts,
        unnest(
            [
                case
                    when facts.mechanism = 'none' then null
                    when facts.uncounted_share > uncounted_share() then 'log_cache_fields'
                    when facts.has_unlogged_ttl and list_contains(facts.ttl_choices, 3600)
                        then 'log_ttl'
                end,
                if(
                    facts.evidence != 'body'
                    and facts.unexplained_usd > unexplained_share() * facts.bill_usd
                    and facts.unexplained_usd * 30 / facts.days >= settings.min_saving_usd,
                    'log_requests',
                    null
                ),
                if(
                    facts.short_tokens >= near_minimum_share() * facts.least_tokens
                    and facts.short_usd > unexplained_share() * facts.bill_usd
                    and facts.short_usd * 30 / facts.days >= settings.min_saving_usd
                    and 'lengthen_prefix' in facts.action_names,
                    'lengthen_prefix',
                    null
                ),
                if(policy in (facts.base_policy, 'off'), facts.gateway_fault, null),
                if(input_usd is null, facts.candidates[1].fault, null)
            ]
        ) as action_name,
        if(input_usd is null, 'unpriced', 'no_gain') as reason
    from costs
    cross join settings
    where is_planned and not facts.has_moved_on
),

steps as (
    select * from planned_actions(costs)
    union all by name
    select
        * exclude (reason),
        if(regexp_matches(action_name, '^(log|lengthen)_'), null, reason) as note,
        if(note is null, 'none', facts.evidence) as evidence,
        if(
            action_name in ('unknown', 'after_varying_content') and facts.evidence != 'body',
            'guessed',
            null
        ) as doubt
    from notices
    where action_name is not null
),

named as (
    select
        steps.* exclude (step),
        row_number() over (
            partition by workload, provider, model order by steps.step, steps.action_name
        ) as step,
        -- No marker or TTL takes effect until the gateway passes it on.
        if(steps.policy != 'off', facts.gateway_fault, null) as blocker,
        coalesce(blocker, steps.action_name) as title,
        if(
            blocker is not null and steps.policy != ttl_name(coalesce(facts.asked_seconds, 300)),
            steps.policy,
            null
        ) as next_name,
        case
            when title in ('markers_dropped', 'ttl_changed') then 'fix_gateway'
            when title in ('log_cache_fields', 'log_ttl') then 'log_cache_fields'
            when starts_with(title, 'on_') then 'turn_on'
            when title = 'off' then 'turn_off'
            when title = '5m_keepalive' then 'keep_alive'
            when steps.policy is not null then 'change_ttl'
            else coalesce(fault_kinds.kind, title)
        end as kind,
        case
            when title = 'markers_dropped' or starts_with(title, 'on_') then 'not_enabled'
            when steps.policy not in ('off', '5m', '30m') then 'expired'
            when title = 'log_requests' then 'unexplained'
            when title = 'lengthen_prefix' then 'too_short'
            else fault_kinds.cause
        end as cause,
        facts.is_unread and doubt is null and title != 'off' and saving_usd > 0 as is_unproven,
        30 / steps.days as to_30_days,
        -- One day says nothing of how the days differ.
        if(steps.days > 1, to_30_days, null) as range_scale
    from steps
    left join fault_kinds on steps.action_name = fault_kinds.fault
),

phrases as (
    select map(list(key[6:]), list(text)) as words
    from wording
    where starts_with(key, 'plan.')
),

worded as (
    select
        named.*,
        phrases.words,
        closest_action(words, facts.audiences || ['any'], title) as own_action,
        words['finding.then'] || ' ' || closest_action(words, facts.audiences, next_name)
            as next_action,
        case
            when kind = 'log_requests' then 'causes'
            when kind = 'log_cache_fields' then 'logged'
            when kind = 'turn_off' then 'writes'
            when kind = 'change_ttl' or title = 'ttl_changed' then 'ttl'
            else 'reads'
        end as proof,
        coalesce(
            words['field.' || facts.api || '.' || proof], words['field.' || facts.api || '.reads']
        ) as field_name
    from named
    cross join phrases
)

select
    workload,
    provider,
    model,
    kind,
    policy,
    words['headline.' || title] as headline,
    saving_usd,
    saving_usd * to_30_days as saving_30d_usd,
    saving_usd / nullif(facts.bill_usd, 0) as share_of_input,
    fill(
        concat_ws(' ', own_action, next_action),
        map {
            'seconds': ping_seconds(),
            'minutes': settings.keepalive_minutes,
            'tokens': round(facts.short_tokens, -1)::bigint,
            'least': facts.least_tokens
        }
    ) as action,
    fill(
        replace(words['confirm.' || proof], '{field}', field_name),
        map { 'ttl': coalesce(split_part(policy, '_', 1), ttl_name(facts.asked_seconds)) }
    ) as confirm_with,
    evidence,
    model_error,
    if(doubt is null, 'firm', 'weak') as confidence,
    nullif(
        concat_ws(
            ' ',
            words['doubt.' || doubt],
            words['note.' || note],
            if(is_unproven, words['note.unproven'], null),
            case when days <= 1 then words['note.hours'] when days < 7 then words['note.short'] end
        ),
        ''
    ) as caveat,
    facts.team,
    [workload] as workloads,
    step,
    least(saving_usd, greatest(least(saving_usd - margin_usd - guessed_usd, recent_usd), 0))
    * range_scale as low_30d_usd,
    greatest(saving_usd + margin_usd, recent_usd) * range_scale as high_30d_usd,
    began_at,
    days,
    cause,
    action_name,
    doubt,
    facts.bill_usd,
    facts.request_count,
    -- A step that a larger one needs is as large as that one.
    max(saving_usd * to_30_days) over onwards as stake_30d_usd,
    max(saving_usd) over onwards as stake_usd
from worded
cross join settings
window onwards as (partition by workload, provider, model order by step desc);
