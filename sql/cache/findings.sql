create or replace view findings as
with described as (
    select
        changes.*,
        least(settings.until, settings.data_until) as ended_at,
        -- A workload or a fault that began part-way is projected from its own days.
        greatest(epoch(ended_at - changes.first_at) / 86400, 1) as own_days,
        if(
            own_days < settings.window_days * 0.9 and changes.requests >= 20,
            own_days,
            settings.window_days
        ) as days,
        changes.saving_usd * 30 / days as saving_30d_usd,
        changes.saving_usd / nullif(changes.overall.input_usd, 0) as share_of_input,
        -- Cents in the window are no basis for a projection.
        saving_30d_usd < settings.min_saving_usd
        or changes.saving_usd < settings.min_saving_usd / 20 as is_too_small,
        settings.keepalive_minutes,
        policy_grid.description as policy_description,
        if(changes.policy = '1h_head_5m_tail', '1h', split_part(changes.policy, '_', 1)) as ttl,
        case changes.policy
            when '1h_head_5m_tail' then 'split_ttl'
            when '5m_keepalive' then 'keep_alive'
            else changes.kind
        end as remedy_kind,
        case
            when changes.provider = 'bedrock' then 'bedrock'
            when cache_rules.mechanism in ('implicit', 'automatic') then 'openai'
            else changes.provider
        end as api,
        case
            when changes.overall.layer = 'gateway' and api != 'openai' then 'litellm'
            when changes.overall.layer = 'gateway' and changes.kind = 'route_by_prefix'
                then 'litellm'
            when changes.overall.layer = 'agent' and api != 'openai' then 'claude_code'
        end as client,
        -- A fix rests on the misses that it removes, and those are the model's error.
        if(changes.policy is null, null, changes.overall.cost_error) as model_error
    from opportunities as changes
    inner join cache_rules using (provider, model)
    left join policy_grid on changes.policy = policy_grid.policy
    cross join settings
),

remedied as (
    select
        described.*,
        replace(
            replace(remedies.action, '{ttl}', coalesce(described.ttl, '')),
            '{minutes}',
            described.keepalive_minutes::varchar
        ) || if(described.needs_1h, ' Then set `"ttl": "1h"` on the markers.', '') as action,
        case
            when described.saving_usd is null then null
            when described.kind = 'turn_off' and described.evidence in ('tokens', 'none')
                then 'Counts alone cannot show whether a fix or a longer TTL would save more.'
            when described.kind = 'turn_off' then null
            when
                epoch(described.overall.last_at - described.last_at) / 86400
                > greatest(described.days / 3, 4)
                then 'Last seen on ' || local_day(described.last_at) || ', so it may be fixed.'
            when described.kind = 'turn_on' and described.overall.uncounted_share > 0.5
                then 'The log has no cache fields, so caching may be on already.'
            when described.evidence = 'assumed'
                then 'An upper bound: it assumes that the requests share one prefix.'
            when described.is_trimming
                then 'An upper bound: a history that is no longer trimmed costs more to read.'
            when abs(described.model_error) > 0.1
                then 'The cache model does not fit this workload''s bill.'
            when described.evidence = 'tokens' and described.overall.unlinked_share > 0.2
                then 'From token counts alone, and many requests could not be linked.'
            when described.requests < 20 then 'It rests on fewer than 20 requests.'
        end as doubt,
        case described.kind
            when 'change_ttl' then 'Switch to ' || described.policy_description
            when 'keep_alive' then 'Keep the cache alive while it is idle'
            when 'turn_on' then 'Turn caching on, with ' || described.policy_description
            when 'turn_off' then 'Turn caching off'
            when 'move_volatile_value'
                then 'Move the ' || replace(described.detail, '_', ' ') || ' out of the prefix'
            when 'sort_tools' then 'Send the tools in a fixed order'
            when 'sort_keys' then 'Send JSON keys in a fixed order'
            when 'stabilise_prefix'
                then
                    'Stop the ' || case described.detail
                        when 'system' then 'system prompt'
                        when 'history' then 'conversation history'
                        else coalesce(described.detail, 'prefix')
                    end || ' from changing'
            when 'move_marker'
                then
                    case described.detail
                        when
                            'after_varying_content'
                            then 'Move the marker before the varying content'
                        when 'beyond_lookback' then 'Add a marker within look-back of the last one'
                        else 'Move the marker to the end of what repeats'
                    end
            when 'route_by_prefix' then 'Route each prefix to one deployment'
            when 'warm_before_fan_out' then 'Warm the cache before the fan-out'
            when 'log_cache_fields' then if(
                described.detail = 'ttl',
                'Log the TTL: writes last an hour, so they cost more than is shown here',
                'Start logging the cache fields'
            )
        end || if(described.needs_1h, ', and switch to the 1-hour TTL', '') as headline
    from described
    inner join remedies
        on
            described.remedy_kind = remedies.kind
            and list_contains([described.client, described.api, 'any'], remedies.audience)
    qualify
        row_number() over (
            partition by described.workload, described.provider, described.model, described.kind
            order by list_position([described.client, described.api, 'any'], remedies.audience)
        ) = 1
)

select
    workload,
    provider,
    model,
    if(is_too_small, 'too_small', kind) as kind,
    policy,
    if(
        is_too_small, 'Too small to matter: ' || lower(headline[1]) || headline[2:], headline
    ) as headline,
    saving_usd,
    saving_30d_usd,
    share_of_input,
    if(is_too_small, 'Change nothing now. If the volume grows: ', '') || action as action,
    confirming_field(api, remedied.kind, ttl) as confirm_with,
    evidence,
    model_error,
    if(doubt is null, 'firm', 'weak') as confidence,
    nullif(
        concat_ws(
            ' ',
            doubt,
            if(
                overall.is_shared and policy is not null,
                'Another workload relies on the same prefix, so the change affects it too.',
                null
            ),
            if(
                days < 7 and saving_usd is not null,
                'The 30-day figure is projected from less than a week.',
                null
            )
        ),
        ''
    ) as caveat
from remedied
-- One line per workload is enough to say that it is too small, or that its log lacks fields.
qualify
    not is_too_small
    or row_number() over (
        partition by workload, saving_usd is null
        order by saving_usd desc nulls last, overall.requests desc, model asc, remedied.kind asc
    ) = 1
order by saving_30d_usd desc nulls last, workload asc, model asc;

comment on view findings is
'One row per recommended change, largest first. Savings can be added: no dollar is in two rows.';
comment on column findings.workload is 'The application.';
comment on column findings.provider is 'Who bills the calls.';
comment on column findings.model is 'The serving model.';
comment on column findings.kind is
'change_ttl, turn_on, turn_off, keep_alive, move_volatile_value, sort_tools, sort_keys, '
'stabilise_prefix, move_marker, route_by_prefix, warm_before_fan_out, log_cache_fields or '
'too_small.';
comment on column findings.policy is 'The policy to adopt. Null for a fix to prompts or routing.';
comment on column findings.headline is 'The change, in a few words.';
comment on column findings.saving_usd is 'What it would have saved in the window.';
comment on column findings.saving_30d_usd is 'The same, scaled to 30 days.';
comment on column findings.share_of_input is 'The saving over the input cost.';
comment on column findings.action is 'The exact setting or change, for this provider or gateway.';
comment on column findings.confirm_with is 'The usage field that will show that it worked.';
comment on column findings.evidence is 'What the finding mostly rests on.';
comment on column findings.model_error is
'For a change of policy, the backtest''s cost error. Null if there was nothing to test.';
comment on column findings.confidence is 'firm, or weak for the reason in caveat.';
comment on column findings.caveat is 'What to know before acting.';
