create or replace view findings as
with merged as (
    select
        if(is_shared, null, workload) as own_workload,
        if(min(provider) = max(provider), min(provider), null) as any_provider,
        if(min(model) = max(model), min(model), null) as any_model,
        if(min(team) = max(team) and count(team) = count(*), min(team), null) as any_team,
        is_too_small,
        step,
        action,
        arg_max(plan_steps, (coalesce(saving_usd, 0), workload)) as largest,
        list_sort(list_distinct(list(workload))) as all_workloads,
        sum(columns('^(bill|saving|saving_30d|stake_30d)_usd$')),
        if(count(low_30d_usd) = count(*), sum(low_30d_usd), null) as all_low_usd,
        if(count(high_30d_usd) = count(*), sum(high_30d_usd), null) as all_high_usd
    from plan_steps
    group by
        own_workload, if(is_shared, null, (provider, model)), is_too_small, step, action, own_doubt
)

select
    own_workload as workload,
    any_provider as provider,
    any_model as model,
    if(is_too_small, 'too_small', largest.kind) as kind,
    largest.policy,
    fill(
        case
            when is_too_small then sentence('plan.finding.too_small')
            when largest.is_shared then sentence('plan.finding.in_many')
            else '{headline}'
        end,
        map {
            'headline': largest.headline,
            'change': lower(largest.headline[1]) || largest.headline[2:],
            'count': count_text(len(all_workloads))
        }
    ) as headline,
    saving_usd,
    saving_30d_usd,
    saving_usd / nullif(bill_usd, 0) as share_of_input,
    if(is_too_small, sentence('plan.finding.later') || ' ', '') || action as action,
    largest.confirm_with,
    largest.evidence,
    largest.model_error,
    largest.confidence,
    if(largest.is_shared, sentence('plan.doubt.' || largest.own_doubt), largest.caveat) as caveat,
    any_team as team,
    all_workloads as workloads,
    step,
    all_low_usd as low_30d_usd,
    all_high_usd as high_30d_usd,
    if(largest.is_shared, null, largest.began_at) as began_at,
    largest.days,
    largest.cause
from merged
-- One line per workload is enough to say that it is too small, or that its log lacks something.
qualify
    not (is_too_small or starts_with(largest.kind, 'log_'))
    or row_number() over (
        partition by own_workload, is_too_small, if(is_too_small, '', largest.kind)
        order by stake_30d_usd desc nulls last, step asc, largest.request_count desc, any_model asc
    ) = 1
order by stake_30d_usd desc nulls last, workload asc, model asc, step asc;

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
