create or replace view miss_factors as
with trials as (
    select * from priced_trials
    where is_fair
),

turns as (
    select
        workload,
        provider,
        model,
        factors,
        sum(if(is_link, requests, 0)) as turns,
        sum(if(is_link and is_missed, requests - hits, 0)) as misses,
        sum(tokens * miss_premium) as stake_usd,
        sum(if(is_missed, tokens - read_tokens, 0) * miss_premium) as lost_usd
    from with_caches(trials)
    where to_seconds <= life_seconds
    group by all
),

factored as (
    select
        turns.workload,
        turns.provider,
        turns.model,
        effects.factor,
        effects.factor_cause as cause,
        sum(turns.turns) as turns,
        sum(turns.misses) as misses,
        sum(turns.stake_usd) as stake_usd,
        sum(turns.lost_usd) as lost_usd
    from turns
    inner join factor_effects as effects
        on
            turns.workload = effects.workload
            and turns.provider is not distinct from effects.provider
            and turns.model is not distinct from effects.model
            and turns.factors = effects.factors
    where effects.is_beyond_chance
    group by all
)

select
    factored.workload,
    factored.provider,
    factored.model,
    factored.factor,
    factored.turns::bigint as turns,
    factored.misses / factored.turns as miss_rate,
    control.misses / nullif(control.turns, 0) as miss_rate_without,
    factored.lost_usd
    - factored.stake_usd * coalesce(control.lost_usd / nullif(control.stake_usd, 0), 0)
        as excess_usd,
    factored.cause
from factored
left join turns as control
    on
        factored.workload = control.workload
        and factored.provider is not distinct from control.provider
        and factored.model is not distinct from control.model
        and control.factors = ''
where factored.turns > 0 and miss_rate > coalesce(miss_rate_without, 0);

comment on view miss_factors is
'One row per workload, model and logged event that goes with misses beyond chance, among requests '
'whose prefix should have been warm.';
comment on column miss_factors.workload is 'The application.';
comment on column miss_factors.provider is 'Who bills the calls.';
comment on column miss_factors.model is 'The serving model.';
comment on column miss_factors.factor is
'A change of provider, deployment, region, upstream, version or cache_key, or a word of '
'`requests.preceded_by`.';
comment on column miss_factors.turns is
'Requests that followed it. One that followed several counts under the likeliest.';
comment on column miss_factors.miss_rate is
'The share of them that read under half of what they repeated.';
comment on column miss_factors.miss_rate_without is 'The same for requests that followed none.';
comment on column miss_factors.excess_usd is
'What their misses cost, less what the rate without it would have cost.';
comment on column miss_factors.cause is
'The cause that it names, where the mechanism is known. Null for a mere association.';
