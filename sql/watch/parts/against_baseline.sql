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
            hash(workload, provider, model, known_requests >= requests * 0.9) as kind,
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
    ),

    -- Kept apart, or the planner pairs every hour with every baseline day first.
    compared_hours as materialized (
        select
            known_hours.*,
            compared.baseline_day
        from query_table(days) as compared
        inner join known_hours using (workload, day)
    ),

    matched as (
        select
            compared_hours.*,
            band_ranges.hit_rate,
            band_ranges.saved_share,
            least(known_requests / hourly_requests, 1) as pace,
            tokens / known_requests / prompt_size as length
        from compared_hours
        inner join band_ranges using (baseline_day, kind)
        where compared_hours.band between first_band and last_band
    )

    select
        workload,
        baseline_day,
        hour,
        day,
        sum(known_requests)::bigint as requests,
        sum(tokens * hit_rate) as usual_reads,
        -- Thinner traffic lets more entries expire. With random arrivals at a fraction f of the
        -- usual pace, a miss rate m grows to at most m ^ f. Only the rest is a shortfall.
        sum(tokens * (1 - pow(1 - hit_rate, pace)) - read_tokens) as shortfall,
        -- Prompts far longer than usual are the late turns of one conversation, and tell little.
        sum(chance_variance(tokens, known_requests) * greatest(length * length, 1)) as variance,
        sum(plain_usd * saved_share - saved_usd) as extra_usd,
        sum(tokens) as tokens,
        sum(read_tokens) as read_tokens
    from matched
    group by all;
