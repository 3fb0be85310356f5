-- One row per provider, model and TTL in force: how long a prefix lives, and how well it is read.
-- Where the provider promises no hit, it lives until the first gaps at which misses mount.
create or replace view caches as
with bands as (
    select
        *,
        arg_min(1 - hit_rate, to_seconds) over (partition by provider, model, ttl_seconds)
            as fresh_miss_rate,
        from_seconds > 0
        and 1 - hit_rate >= aged_miss_rate()
        and (1 - hit_rate >= aged_miss_ratio() * fresh_miss_rate or published_hit_rate = 0)
            as is_aged
    from cache_lifetimes
)

select
    bands.provider,
    bands.model,
    bands.ttl_seconds,
    read_steps.mechanism,
    read_steps.promises_hits,
    read_steps.step_tokens,
    min(
        case
            when read_steps.promises_hits then bands.ttl_seconds
            when bands.is_aged then bands.from_seconds
            else followed_days() * 86400
        end
    ) as life_seconds,
    arg_min(bands.read_share, bands.to_seconds) as reliability
from bands
inner join read_steps
    on
        bands.provider is not distinct from read_steps.provider
        and bands.model is not distinct from read_steps.model
group by all;
