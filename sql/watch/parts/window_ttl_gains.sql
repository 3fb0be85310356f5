-- One row per UTC day, workload and model: what each TTL saved on these very gaps, against the
-- other. A gain is zero on a day with no writes at that TTL, and negative where it did not pay.
create or replace view window_ttl_gains as
with parts as (
    select
        link_totals.*,
        gap_seconds > default_ttl_seconds as is_late,
        short_write_rate - read_rate as miss_premium,
        long_write_rate - short_write_rate as long_premium,
        is_late and cause = 'expired' and gap_seconds <= long_ttl_seconds as is_spared
    from link_totals
    inner join cache_rules using (provider, model)
    where first_at is not null
)

select
    workload,
    provider,
    model,
    min(first_at) as hour,
    sum(if(is_late, read_tokens, 0) * miss_premium - long_write_tokens * long_premium)
        as long_gain_usd,
    sum(short_write_tokens * if(is_spared, -miss_premium, long_premium)) as short_gain_usd,
    -- Without bodies, a shared head is seen only when it is read, and so never seen to expire.
    bool_and(evidence in ('body', 'none')) as shows_expiries
from parts
group by utc_day, workload, provider, model;
