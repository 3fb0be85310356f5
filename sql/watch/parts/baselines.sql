-- One row per workload, day, kind of traffic and band of hourly volume: how such hours went in the
-- two weeks before that day. A band with too few requests is covered by the next quieter one.
create or replace macro baselines(hours) as table
    with spread as (
        select
            *,
            day + unnest(generate_series(1, baseline_days()))::integer as baseline_day
        from (
            select
                workload,
                kind,
                band,
                day,
                count(*) as hour_count,
                sum(columns('^(known_requests|tokens|read_tokens|plain_usd|saved_usd)$'))
            from query_table(hours)
            where tokens > 0
            group by all
        )
    )

    select
        workload,
        baseline_day,
        kind,
        if(lag(band) over by_band is null, 0, band) as first_band,
        coalesce(lead(band) over by_band - 1, 64) as last_band,
        sum(known_requests) / sum(hour_count) as usual_requests,
        sum(tokens) / sum(known_requests) as usual_size,
        sum(read_tokens) / sum(tokens) as usual_hit_rate,
        sum(saved_usd) / nullif(sum(plain_usd), 0) as usual_saved_share
    from spread
    group by workload, baseline_day, kind, band
    having sum(known_requests) >= fewest_requests()
    window by_band as (partition by workload, baseline_day, kind order by band);
