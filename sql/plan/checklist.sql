create or replace view checklist as
with cheapest as (
    select
        *,
        list_min([one.usd for one in scenarios if one.policy != 'off']) as best_usd,
        'rerouted' in planned.ended and 'rerouted' not in stopped as pins
    from plans
)

select
    workload,
    provider,
    model,
    yes_or_no(case when surely_long_share >= 0.5 then true when long_share < 0.5 then false end)
        as is_long_enough,
    yes_or_no(if(has_times, best_usd < no_cache_usd - 1e-9 and planned.policy != 'off', null))
        as beats_break_even,
    yes_or_no(
        (greatest(no_cache_usd, bill_usd) - least(best_usd, no_cache_usd)) * 30 / days
        >= setting('min_saving_usd')
    ) as has_volume,
    yes_or_no(if(pins or has_place, not pins, null)) as is_routed_well,
    yes_or_no(uncounted_share <= uncounted_share()) as logs_cache_fields
from cheapest;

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
