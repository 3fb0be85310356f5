create or replace view findings as
with sized as (
    select
        plan_steps.*,
        -- Cents in the window are no basis for a projection.
        coalesce(
            stake_30d_usd < settings.min_saving_usd or stake_usd < settings.min_saving_usd / 20,
            false
        ) as is_small,
        is_small
        and count(distinct workload) over alike > 1
        and sum(saving_30d_usd) over alike >= settings.min_saving_usd
        and sum(saving_usd) over alike >= settings.min_saving_usd / 20 as is_shared,
        if(is_shared, nullif(doubt, 'few'), doubt) as own_doubt
    from plan_steps
    cross join settings
    -- Too few requests in each workload can be enough in all of them.
    window alike as (partition by is_small, step, action, nullif(doubt, 'few'))
),

-- The same small change in many workloads is one large finding.
merged as (
    select
        if(is_shared, null, workload) as own_workload,
        if(count(distinct provider) = 1, min(provider), null) as any_provider,
        if(count(distinct model) = 1, min(model), null) as any_model,
        if(count(distinct coalesce(team, '')) = 1, min(team), null) as any_team,
        is_small and not is_shared as is_too_small,
        step,
        action,
        own_doubt,
        arg_max(sized, (coalesce(saving_usd, 0), workload)) as largest,
        list(distinct workload order by workload) as all_workloads,
        sum(saving_usd) as all_usd,
        sum(saving_30d_usd) as all_30d_usd,
        if(count(low_30d_usd) = count(*), sum(low_30d_usd), null) as all_low_usd,
        if(count(high_30d_usd) = count(*), sum(high_30d_usd), null) as all_high_usd,
        sum(stake_30d_usd) as all_stake_usd,
        all_usd / nullif(sum(bill_usd), 0) as all_share
    from sized
    group by
        own_workload, if(is_shared, null, (provider, model)), is_too_small, step, action, own_doubt
)

select
    own_workload as workload,
    any_provider as provider,
    any_model as model,
    if(is_too_small, 'too_small', largest.kind) as kind,
    largest.policy,
    case
        when is_too_small
            then
                say(
                    'plan.finding.too_small',
                    map { 'headline': lower(largest.headline[1]) || largest.headline[2:] }
                )
        when own_workload is null
            then
                say(
                    'plan.finding.in_many',
                    map { 'headline': largest.headline, 'count': count_text(len(all_workloads)) }
                )
        else largest.headline
    end as headline,
    all_usd as saving_usd,
    all_30d_usd as saving_30d_usd,
    all_share as share_of_input,
    if(is_too_small, sentence('plan.finding.later') || ' ', '') || action as action,
    largest.confirm_with,
    largest.evidence,
    largest.model_error,
    if(own_doubt is null, 'firm', 'weak') as confidence,
    if(own_workload is null, sentence('plan.doubt.' || own_doubt), largest.caveat) as caveat,
    any_team as team,
    all_workloads as workloads,
    step,
    all_low_usd as low_30d_usd,
    all_high_usd as high_30d_usd,
    if(own_workload is null, null, largest.began_at) as began_at,
    largest.days,
    largest.cause
from merged
-- One line per workload is enough to say that it is too small, or that its log lacks something.
qualify
    not (is_too_small or starts_with(largest.kind, 'log_'))
    or row_number() over (
        partition by own_workload, is_too_small, if(is_too_small, '', largest.kind)
        order by all_stake_usd desc nulls last, step asc, largest.request_count desc, any_model asc
    ) = 1
order by all_stake_usd desc nulls last, workload asc, model asc, step asc;

comment on view findings is
'One row per change, largest first. Each is priced after those above, so savings add up.';
comment on column findings.workload is 'The application. Null for many: see workloads.';
comment on column findings.provider is 'Who bills the calls.';
comment on column findings.model is 'The serving model.';
comment on column findings.kind is
'change_ttl, turn_on, turn_off, keep_alive, move_volatile_value, sort_tools, sort_keys, '
'stabilise_prefix, move_marker, route_by_prefix, warm_before_fan_out, fix_gateway, '
'shorten_pauses, lengthen_prefix, log_cache_fields, log_requests or too_small.';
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
comment on column findings.team is 'The team that sends most of the workload''s input.';
comment on column findings.workloads is 'Every workload that the change is for.';
comment on column findings.step is 'Its place in the plan for this workload and model, from 1.';
comment on column findings.low_30d_usd is
'The low end of a rough 90% range. Null for a day or less.';
comment on column findings.high_30d_usd is 'The high end of that range.';
comment on column findings.began_at is 'When the fault began. Null if it is as old as the window.';
comment on column findings.days is 'The days that the 30-day figure is projected from.';
comment on column findings.cause is 'The cause in misses that the change addresses, if any.';
