create or replace view checklist as
with plans as (
    select
        workload,
        provider,
        model,
        any_value(facts) as facts,
        min(input_usd) filter (policy != 'off') as best_usd,
        bool_or(is_planned and policy = 'off') as ends_off,
        bool_or(is_planned and 'rerouted' in [fix.fault for fix in mends]) as pins
    from plan_costs
    group by workload, provider, model
)

select
    workload,
    provider,
    model,
    yes_or_no(
        case
            when facts.proven_long_requests >= facts.request_count / 2 then true
            when coalesce(facts.long_requests, 0) < facts.request_count / 2 then false
        end
    ) as is_long_enough,
    yes_or_no(
        if(facts.first_at is null, null, best_usd < facts.no_cache_usd - 1e-9 and not ends_off)
    ) as beats_break_even,
    yes_or_no(
        (greatest(facts.no_cache_usd, facts.bill_usd) - least(best_usd, facts.no_cache_usd))
        * 30 / facts.days >= settings.min_saving_usd
    ) as has_volume,
    yes_or_no(if(pins or facts.has_place, not pins, null)) as is_routed_well,
    yes_or_no(facts.uncounted_share <= uncounted_share()) as logs_cache_fields
from plans
cross join settings;

comment on view checklist is
'One row per workload and model: five checks on whether to cache, each yes, no or unknown.';
comment on column checklist.workload is 'The application.';
comment on column checklist.provider is 'Who bills the calls.';
comment on column checklist.model is 'The serving model.';
comment on column checklist.is_long_enough is
'Most requests have a prefix that reaches the model''s minimum length.';
comment on column checklist.beats_break_even is
'With the plan''s fixes made, some way of caching costs less than none.';
comment on column checklist.has_volume is
'Caching at its best is worth at least min_saving_usd per 30 days.';
comment on column checklist.is_routed_well is
'The plan has no need to pin a deployment, region or upstream. Unknown if none is logged.';
comment on column checklist.logs_cache_fields is 'At least 95% of requests log their cache reads.';
