create or replace view findings as
with described as (
    select
        changes.*,
        finding_headline(changes.kind, changes.detail, policy_grid.description)
        || if(changes.needs_1h, ', and switch to the 1-hour TTL', '') as headline,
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
        end as client
    from rated_opportunities as changes
    inner join cache_rules using (provider, model)
    left join policy_grid on changes.policy = policy_grid.policy
),

remedied as (
    select
        described.*,
        replace(
            replace(remedies.action, '{ttl}', coalesce(described.ttl, '')),
            '{minutes}',
            settings.keepalive_minutes::varchar
        ) || if(described.needs_1h, ' Then set `"ttl": "1h"` on the markers.', '') as action
    from described
    inner join remedies
        on
            described.remedy_kind = remedies.kind
            and list_contains([described.client, described.api, 'any'], remedies.audience)
    cross join settings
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
