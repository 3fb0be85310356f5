-- One row per workload, model, fold and situation: the share of its tokens that the other folds say
-- is read. The published rule is corrected by the provider's traffic, that by the model's, and that
-- by the workload's, each as far as it has requests to show.
create or replace view predictions as
with situations as (
    select
        trials.workload,
        trials.provider,
        trials.model,
        trials.fold,
        -- A link that a request's own read suggested would give the answer away.
        trials.to_seconds is not null and not trials.is_first_sight as is_repeat,
        if(
            is_repeat,
            hash(
                trials.caching, trials.part = 'head', trials.to_seconds <= trials.ttl_seconds,
                trials.to_seconds, trials.clear_gap_seconds <= trials.ttl_seconds, trials.is_changed,
                trials.is_unmarked, trials.is_rerouted, trials.is_concurrent, trials.is_broken,
                trials.is_too_short, if(trials.to_seconds <= trials.ttl_seconds, effects.factor, null)
            ),
            hash(trials.caching, trials.part = 'tail', trials.is_first_sight)
        ) as situation,
        (is_repeat and trials.clear_gap_seconds <= trials.ttl_seconds and not trials.is_too_short)
        is true as is_readable,
        sum(if(trials.part = 'new', trials.requests, 0)) as requests,
        sum(trials.requests) as parts,
        sum(trials.tokens) as tokens,
        sum(trials.read_tokens) as read_tokens,
        sum(trials.input_usd) as input_usd,
        sum(trials.tokens * trials.miss_premium) as stake_usd,
        sum(trials.read_tokens * trials.miss_premium) as saved_usd,
        sum(trials.squared_tokens * trials.miss_premium ** 2) as squared_stakes
    from priced_trials as trials
    left join factor_effects as effects
        on
            trials.workload = effects.workload
            and trials.provider is not distinct from effects.provider
            and trials.model is not distinct from effects.model
            and trials.factors = effects.factors
            and effects.is_beyond_chance
    where trials.is_named
    group by all
),

others as (
    select
        *,
        sum(parts) over by_provider as provider_parts,
        sum(read_tokens) over by_provider / nullif(sum(tokens) over by_provider, 0) as provider_share,
        sum(parts) over by_model as model_parts,
        sum(read_tokens) over by_model / nullif(sum(tokens) over by_model, 0) as model_share,
        sum(parts) over by_workload as workload_parts,
        sum(read_tokens) over by_workload / nullif(sum(tokens) over by_workload, 0) as workload_share
    from situations
    window
        by_provider as (
            partition by provider, situation order by fold
            range between unbounded preceding and unbounded following exclude group
        ),
        by_model as (
            partition by provider, model, situation order by fold
            range between unbounded preceding and unbounded following exclude group
        ),
        by_workload as (
            partition by workload, provider, model, situation order by fold
            range between unbounded preceding and unbounded following exclude group
        )
),

predicted as (
    select
        *,
        leaning(is_readable::double, rule_weight(), provider_share, provider_parts) as first_share,
        leaning(first_share, model_weight(), model_share, model_parts) as second_share,
        leaning(second_share, model_weight(), workload_share, workload_parts) as share
    from others
)

select
    *,
    -- Each part is read or not, and the share itself is known only as well as its requests allow.
    greatest(share * (1 - share), 0) * squared_stakes as variance
from predicted;
