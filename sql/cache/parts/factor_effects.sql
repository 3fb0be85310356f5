-- One row per workload, model and set of things that happened between two uses of a warm prefix.
-- Such a turn counts under the one of them that goes with most misses, so that a harmless factor
-- takes no blame for the company that it keeps. Each workload is its own control, and a factor is
-- tested across all workloads and models of its provider.
create or replace view factor_effects as
with turns as (
    select
        workload,
        provider,
        model,
        factors,
        sum(requests) as turns,
        sum(if(is_missed, requests - hits, 0)) as misses
    from with_caches(fair_trials)
    where to_seconds <= life_seconds
    group by all
),

named as (
    select
        *,
        unnest(string_split(factors, ',')) as factor,
        sum(if(factors = '', turns, 0)) over control as turns_without,
        sum(if(factors = '', misses, 0)) over control as misses_without
    from turns
    window control as (partition by workload, provider, model)
),

rated as (
    select
        *,
        sum(misses) over same_factor / (sum(turns) over same_factor + 1) as factor_miss_rate
    from named
    where factor != ''
    window same_factor as (partition by provider, factor)
),

led as (
    select *
    from rated
    qualify
        row_number() over (
            partition by workload, provider, model, factors
            order by factor_miss_rate desc, factor asc
        ) = 1
),

tested as (
    select
        *,
        sum(turns) over same_factor as all_turns,
        sum(misses) over same_factor as all_misses,
        -- The misses that chance would give. Half a miss keeps a short control from looking
        -- perfect.
        sum(turns * (misses_without + 0.5) / (turns_without + 1)) over same_factor as chance_misses
    from led
    window same_factor as (partition by provider, factor)
)

select
    workload,
    provider,
    model,
    factors,
    factor,
    all_misses > chance_misses
    and 2 * (
        all_misses * ln(greatest(all_misses, 1) / chance_misses)
        + (all_turns - all_misses)
        * ln(greatest(all_turns - all_misses, 1) / (all_turns - chance_misses))
    ) > beyond_chance() as is_beyond_chance,
    not is_beyond_chance
    and all_turns >= cleared_turns()
    and all_misses < all_turns * aged_miss_rate() as is_cleared,
    -- Where the provider documents how the factor spoils a prefix, it names the cause.
    case
        when factor in ('provider', 'deployment', 'region', 'upstream', 'cache_key') then 'rerouted'
        when
            factor in (
                'version', 'tools_loaded', 'tools_changed', 'microcompact', 'effort_changed',
                'rewound'
            )
            then 'prefix_changed'
    end as factor_cause,
    case factor
        when 'tools_loaded' then 'tools'
        when 'tools_changed' then 'tools'
        when 'microcompact' then 'history'
        when 'rewound' then 'history'
        when 'effort_changed' then 'settings'
    end as factor_detail
from tested;
