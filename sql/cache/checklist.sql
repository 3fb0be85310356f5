create or replace view checklist as
with facts as (
    select
        workload,
        provider,
        model,
        sum(requests) filter (caching != 'untimed') as timed_requests,
        coalesce(sum(requests) filter (is_long_enough), 0) as long_requests,
        -- Without evidence of what repeats, a long prompt may still have a short prefix.
        coalesce(
            sum(requests) filter (
                is_long_enough and (
                    caching = 'on' or has_stated_size or evidence not in ('assumed', 'none')
                )
            ),
            0
        ) as proven_long_requests,
        bool_or(has_place) as has_place,
        coalesce(sum(elsewhere_tokens), 0) / nullif(sum(sent_tokens), 0) as elsewhere_share,
        sum(requests_with_counts) / sum(requests) as counted_share
    from reuse_totals
    group by all
),

margins as (
    select
        workload,
        provider,
        model,
        max(expected_hit_rate - break_even_hit_rate) as best_margin
    from ttl_coverage
    group by all
),

stakes as (
    select
        workload,
        provider,
        model,
        max(input_usd) filter (policy = 'off') - min(input_usd) as best_saving_usd
    from policies
    group by all
),

mendable as (
    select
        workload,
        provider,
        model,
        sum(lost_usd) as lost_usd
    from loss_totals
    where cause in ('prefix_changed', 'breakpoint', 'rerouted', 'concurrent')
    group by all
)

select
    facts.workload,
    facts.provider,
    facts.model,
    yes_or_no(
        case
            when facts.proven_long_requests >= facts.timed_requests / 2 then true
            when facts.long_requests < facts.timed_requests / 2 then false
        end
    ) as is_long_enough,
    yes_or_no(margins.best_margin > 0) as beats_break_even,
    yes_or_no(
        (stakes.best_saving_usd + coalesce(mendable.lost_usd, 0)) * 30 / settings.window_days
        >= settings.min_saving_usd
    ) as has_volume,
    yes_or_no(if(facts.has_place, facts.elsewhere_share <= 0.05, null)) as is_routed_well,
    yes_or_no(facts.counted_share >= 0.95) as logs_cache_fields
from facts
left join margins using (workload, provider, model)
left join stakes using (workload, provider, model)
left join mendable using (workload, provider, model)
cross join settings;

comment on view checklist is
'One row per workload and model: five checks on whether to cache, each yes, no or unknown.';
comment on column checklist.workload is 'The application.';
comment on column checklist.provider is 'Who bills the calls.';
comment on column checklist.model is 'The serving model.';
comment on column checklist.is_long_enough is
'Most requests have a prefix that reaches the model''s minimum length.';
comment on column checklist.beats_break_even is
'The expected hit rate is above break-even for a TTL that the model offers.';
comment on column checklist.has_volume is
'Caching at its best is worth at least min_saving_usd per 30 days.';
comment on column checklist.is_routed_well is
'At most 5% of repeated tokens were warm only on another deployment or region.';
comment on column checklist.logs_cache_fields is 'At least 95% of requests log their cache reads.';
