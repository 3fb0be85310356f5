create or replace view cache_lifetimes as
with in_force as (
    select
        provider,
        model,
        default_ttl_seconds as ttl_seconds
    from cache_rules
    union
    select
        provider,
        model_name(model) as model,
        ttl_seconds
    from trial_sums
    where ttl_seconds is not null
),

bands as (
    select
        *,
        unnest(list_prepend(0, lifetime_edges()[:-2])) as from_seconds,
        unnest(lifetime_edges()) as to_seconds
    from in_force
),

-- A workload that misses far more than the best has a fault of its own, which the log does not
-- show.
faulty as (
    select
        workload,
        provider,
        model,
        sum(hits) / sum(requests) as hit_rate
    from fair_trials
    where to_seconds <= shortest_ttl_seconds() and not is_rerouted and change_detail is null
    group by workload, provider, model
    qualify
        hit_rate + aged_miss_rate()
        < max(hit_rate) filter (sum(requests) >= cleared_turns())
            over (partition by provider, model)
),

observed as (
    select
        provider,
        model,
        ttl_seconds,
        to_seconds,
        sum(requests) as requests,
        sum(hits) / sum(requests) as hit_rate,
        sum(read_tokens) / sum(tokens) as read_share
    from fair_trials
    anti join faulty using (workload, provider, model)
    where not is_rerouted and change_detail is null
    group by all
)

select
    bands.provider,
    bands.model,
    bands.from_seconds,
    bands.to_seconds,
    coalesce(observed.requests, 0)::bigint as requests,
    (bands.to_seconds <= bands.ttl_seconds)::double as published_hit_rate,
    leaning(published_hit_rate, rule_weight(), observed.hit_rate, observed.requests) as hit_rate,
    leaning(published_hit_rate, rule_weight(), observed.read_share, observed.requests)
        as read_share,
    bands.ttl_seconds
from bands
left join observed
    on
        bands.provider is not distinct from observed.provider
        and bands.model is not distinct from observed.model
        and bands.ttl_seconds = observed.ttl_seconds
        and bands.to_seconds = observed.to_seconds;

comment on view cache_lifetimes is
'One row per model, TTL in force and band of gaps: how often a repeated prefix was read. It is '
'measured on all workloads of the window, whichever are chosen.';
comment on column cache_lifetimes.provider is 'Who bills the calls.';
comment on column cache_lifetimes.model is 'The serving model.';
comment on column cache_lifetimes.from_seconds is 'Gaps in the band are longer than this.';
comment on column cache_lifetimes.to_seconds is 'The longest gap in the band.';
comment on column cache_lifetimes.requests is
'Requests that repeated a prefix after such a gap, with no known fault in the way.';
comment on column cache_lifetimes.published_hit_rate is '1 within the TTL, and 0 beyond it.';
comment on column cache_lifetimes.hit_rate is
'The share of them that read at least half of it. With few requests it leans on the published '
'rate.';
comment on column cache_lifetimes.read_share is 'The same as a share of the repeated tokens.';
comment on column cache_lifetimes.ttl_seconds is
'The TTL that the prefix was written with, or the provider''s usual lifetime.';
