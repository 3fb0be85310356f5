-- One row per provider and model: how far short of its link a healthy read may fall, in a cache
-- that fills itself. The log can widen the published figure.
create or replace view read_steps as
with near_reads as (
    select
        provider,
        model,
        shortfall_tokens,
        sum(sum(requests)) over (cache order by shortfall_tokens) as reads_this_near,
        sum(sum(requests)) over cache as reads
    from fair_trials
    where
        caching = 'automatic'
        and shortfall_tokens < max_step_tokens()
        and not is_rerouted
        and change_detail is null
        and to_seconds <= shortest_ttl_seconds()
        and hits > 0
    group by provider, model, shortfall_tokens
    window cache as (partition by provider, model)
),

measured as (
    select
        provider,
        model,
        min(shortfall_tokens) * 2 as tokens
    from near_reads
    where reads >= step_reads() and reads_this_near >= reads * step_share()
    group by all
)

select
    cache_rules.provider,
    cache_rules.model,
    cache_rules.mechanism,
    cache_rules.promises_hits,
    greatest(measured.tokens, cache_rules.interval_tokens, rounding_tokens()) as step_tokens
from cache_rules
left join measured
    on
        cache_rules.provider is not distinct from measured.provider
        and cache_rules.model is not distinct from measured.model;
