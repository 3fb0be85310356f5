-- One row per workload and hour: its hit rate beside that of like hours in their best recent
-- fortnight, so a drop that lasts does not become its own baseline. Like hours have the same model,
-- the same logging of cache fields and as many requests or fewer, so a change in these is no drop.
create or replace macro against_baseline(hours) as table
    with known as (
        select
            *,
            hash(provider, model, known_requests >= requests * 0.9) as kind,
            floor(log2(known_requests))::integer as band
        from query_table(hours)
        where tokens > 0
    ),

    -- An hour also stands for busier ones, which may never have been seen healthy.
    fortnights as (
        select
            workload,
            kind,
            band + step as like_band,
            day,
            sum(sum(columns('^(known_requests|tokens|read_tokens|plain_usd|saved_usd)$')))
                over earlier
        from known
        cross join range(like_bands()) as steps (step)
        group by workload, kind, like_band, day
        window earlier as (
            partition by workload, kind, like_band order by day
            range between baseline_days() preceding and 1 preceding  -- noqa: PRS
        )
    ),

    baselines as (
        select
            workload,
            kind,
            like_band as band,
            day,
            arg_max(
                struct_pack(
                    hit_rate := read_tokens / tokens,
                    size := tokens / known_requests,
                    saved_share := saved_usd / nullif(plain_usd, 0)
                ),
                read_tokens / tokens - lucky_margin() / sqrt(known_requests)
            ) over (
                partition by workload, kind, like_band order by day
                range watched_days() preceding  -- noqa: PRS
            ) as usual
        from fortnights
        where known_requests >= few_requests()
    )

    select
        workload,
        hour,
        day,
        sum(tokens) as hour_tokens,
        sum(read_tokens) / hour_tokens as hit_rate,
        sum(tokens * usual.hit_rate) / hour_tokens as usual_rate,
        usual_rate - hit_rate as fall,
        -- Prompts far longer than usual are the late turns of one conversation, and tell little.
        sum(
            chance_variance(tokens, known_requests)
            * pow(greatest(tokens / known_requests / usual.size, 1), 2)
        ) / pow(hour_tokens, 2) as variance,
        sum(plain_usd * usual.saved_share - saved_usd) as extra_usd
    from known
    inner join baselines using (workload, kind, band, day)
    group by workload, hour, day;
