-- One row per UTC day, workload and model: what the long TTL saved on these very gaps against the
-- short one. It is zero on a day with no long writes, and negative where they did not pay.
create or replace view window_ttl_gains as
select
    workload,
    provider,
    model,
    min(first_at) as hour,
    sum(
        if(gap_seconds > default_ttl(provider, model), read_tokens, 0)
        * (short_write_rate - read_rate)
        - long_write_tokens * (long_write_rate - short_write_rate)
    ) as long_gain_usd
from link_totals
where first_at is not null
group by utc_day, workload, provider, model;
