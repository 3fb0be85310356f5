create or replace view break_even as
with last_use as (
    select
        provider,
        model,
        coalesce(max(last_at), today_at_noon())::date as used_on
    from hourly_usage
    group by all
),

-- Tier, geography and length scale all input prices alike, so the plainest rates stand for all.
latest_rates as (
    select rates.*
    from last_use
    inner join rates
        on
            last_use.provider is not distinct from rates.provider
            and last_use.model = rates.model
            and last_use.used_on >= rates.from_date
            and last_use.used_on < rates.to_date
    qualify
        row_number() over (
            partition by rates.provider, rates.model
            order by
                coalesce(rates.tier, 'standard') != 'standard',
                rates.from_tokens,
                rates.from_minute,
                rates.tier,
                rates.geo
        ) = 1
),

ttls as (
    select distinct unnest([300, 1800, 3600, 43200] || ttl_choices) as ttl_seconds
    from cache_rules
),

offers as (
    select
        latest_rates.provider,
        latest_rates.model,
        ttls.ttl_seconds,
        case ttls.ttl_seconds
            when 300 then write_5m_rate / input_rate
            when 1800 then write_30m_rate / input_rate
            when 3600 then write_1h_rate / input_rate
            when 43200 then write_12h_rate / input_rate
            else other_write_multiple(provider, model, ttls.ttl_seconds)
        end as write_multiple,
        read_rate / input_rate as read_multiple
    from latest_rates
    cross join ttls
    where read_rate < input_rate
)

select
    provider,
    model,
    ttl_seconds,
    greatest(write_multiple - 1, 0) / (1 - read_multiple) as reuses,
    reuses / (1 + reuses) as hit_rate,
    write_multiple,
    read_multiple
from offers
where write_multiple is not null;

comment on view break_even is
'One row per provider, model and TTL on offer: the reuse at which caching starts to pay.';
comment on column break_even.provider is 'Who bills the calls.';
comment on column break_even.model is 'The serving model.';
comment on column break_even.ttl_seconds is 'How long an entry is kept.';
comment on column break_even.reuses is 'Reads of each written token that repay the write premium.';
comment on column break_even.hit_rate is
'The same as reads over reads + writes. Below it, caching loses money.';
comment on column break_even.write_multiple is
'Write price over input price, when the model was last used.';
comment on column break_even.read_multiple is
'Read price over input price, when the model was last used.';
