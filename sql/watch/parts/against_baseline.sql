-- One row per workload, baseline day and hour: its reads beside what like hours read in the 14
-- days before the baseline day. Like hours have the same model, the same logging of cache fields
-- and about as many requests, so a change in any of those is no drop. An hour that has no like
-- is left out.
--
-- `hours` is `watched_hours`. `days` lists the workload, baseline_day and day of what to compare.
create or replace macro against_baseline(hours, days) as table
with known_hours as (
    select
        *,
        struct_pack(provider, model, is_fully_logged := known_requests >= requests * 0.9) as kind,
        floor(log2(known_requests))::integer as band
    from query_table(hours)
    where tokens > 0
),

daily_bands as (
    select
        workload,
        kind,
        band,
        day,
        count(*) as hour_count,
        sum(known_requests) as requests,
        sum(tokens) as tokens,
        sum(read_tokens) as read_tokens,
        sum(plain_usd) as plain_usd,
        sum(saved_usd) as saved_usd
    from known_hours
    group by all
),

baseline_days as (
    select distinct
        workload,
        baseline_day
    from query_table(days)
),

baselines as (
    select
        baseline_days.workload,
        baseline_days.baseline_day,
        daily_bands.kind,
        daily_bands.band,
        sum(daily_bands.requests) / sum(daily_bands.hour_count) as hourly_requests,
        sum(daily_bands.tokens) / sum(daily_bands.requests) as prompt_size,
        sum(daily_bands.read_tokens) / sum(daily_bands.tokens) as hit_rate,
        sum(daily_bands.saved_usd) / nullif(sum(daily_bands.plain_usd), 0) as saved_share
    from baseline_days
    inner join daily_bands
        on
            baseline_days.workload = daily_bands.workload
            and baseline_days.baseline_day - daily_bands.day between 1 and 14
    group by all
    having sum(daily_bands.requests) >= 20 and count(*) >= 2
),

-- A band with too few requests borrows from the next quieter one, else from the quietest.
band_ranges as (
    select
        *,
        if(lag(band) over by_band is null, 0, band) as first_band,
        coalesce(lead(band) over by_band - 1, 64) as last_band
    from baselines
    window by_band as (partition by workload, baseline_day, kind order by band)
)

select
    compared.workload,
    compared.baseline_day,
    known_hours.hour,
    known_hours.day,
    sum(known_hours.known_requests)::bigint as requests,
    sum(known_hours.tokens) as tokens,
    sum(known_hours.read_tokens) as read_tokens,
    sum(known_hours.tokens * band_ranges.hit_rate) as usual_reads,
    -- Thinner traffic lets more entries expire. With random arrivals at a fraction f of the
    -- usual pace, a miss rate m grows to at most m ^ f. Only the rest is a shortfall.
    sum(
        known_hours.tokens * (1 - pow(
            1 - band_ranges.hit_rate,
            least(known_hours.known_requests / band_ranges.hourly_requests, 1)
        )) - known_hours.read_tokens
    ) as shortfall,
    -- Prompts far longer than usual are the late turns of one conversation, and tell little.
    sum(
        chance_variance(known_hours.tokens, known_hours.known_requests)
        * greatest(pow(known_hours.tokens / known_hours.known_requests / band_ranges.prompt_size, 2), 1)
    ) as variance,
    sum(known_hours.plain_usd * band_ranges.saved_share - known_hours.saved_usd) as extra_usd
from query_table(days) as compared
inner join known_hours
    on compared.workload = known_hours.workload and compared.day = known_hours.day
inner join band_ranges
    on
        compared.workload = band_ranges.workload
        and compared.baseline_day = band_ranges.baseline_day
        and known_hours.kind = band_ranges.kind
        and known_hours.band between band_ranges.first_band and band_ranges.last_band
group by all;
