-- One row per provider whose newest billed days are further from the logs than bills.max_drift.
create or replace view invoice_drift as
with comparable as (
    select
        bill_rows.*,
        coalesce(billed_usd, computed_usd + missing_traffic_usd) as size_usd,
        -- The logs begin and end inside a day, and the rest of that day is no drift.
        day > settings.data_since::date and day < settings.data_until::date as is_whole,
        if(is_whole, coalesce(missing_traffic_usd, billed_usd - computed_usd), 0) as traffic_usd
    from bill_rows
    cross join settings
    where
        is_tokens
        and not is_partial
        and day between settings.data_since::date and settings.data_until::date
    qualify
        sum(logged_tokens) over (partition by provider) > 0
        and day > max(day) over (partition by provider) - drift_days()::integer
),

drifts as (
    select
        provider,
        min(day) as first_day,
        max(day) as last_day,
        coalesce(sum(traffic_usd), 0) as missing_usd,
        coalesce(sum(price_difference_usd), 0) as price_usd,
        -- Missing traffic and a discount can cancel out, and both are still wrong.
        abs(missing_usd) + abs(price_usd) as gross_usd,
        gross_usd / greatest(sum(size_usd), sum(computed_usd)) as drift_share,
        count(missing_traffic_usd) > 0 as is_split
    from comparable
    group by provider
)

select
    provider,
    first_day,
    last_day,
    drift_share,
    missing_usd + price_usd as drift_usd,
    missing_usd as missing_traffic_usd,
    price_usd as price_difference_usd,
    say(
        if(is_split, 'drift.split', 'drift.unsplit'),
        map {
            'provider': provider_title(provider),
            'first_day': strftime(first_day, '%-d %b'),
            'last_day': strftime(last_day, '%-d %b'),
            'share': percent_text(drift_share),
            'missing': usd_text(missing_usd),
            'parts': concat_ws(
                ', and ',
                if(abs(missing_usd) >= rounding_usd(), say(
                    if(missing_usd > 0, 'drift.not_logged', 'drift.not_billed'),
                    map { 'usd': usd_text(abs(missing_usd)) }
                ), null),
                if(abs(price_usd) >= rounding_usd(), say(
                    if(price_usd > 0, 'drift.dearer', 'drift.cheaper'),
                    map { 'usd': usd_text(abs(price_usd)) }
                ), null)
            )
        }
    ) as summary
from drifts
where drift_share > max_drift() and gross_usd >= drift_min_usd();
