-- One row per workload, baseline day and hour: its hit rate beside that of like hours. Those have
-- the same model, the same logging of cache fields and about as many requests, so a change in any
-- of these is no drop. An hour that has no like is left out.
create or replace macro against_baseline(hours, usual) as table
    select
        workload,
        baseline_day,
        hour,
        day,
        sum(known_requests) as requests,
        sum(tokens) as hour_tokens,
        sum(read_tokens) / hour_tokens as hit_rate,
        sum(tokens * usual_hit_rate) / hour_tokens as usual_rate,
        -- Thinner traffic lets more entries expire. With random arrivals at a fraction f of the
        -- usual pace, a miss rate m grows to at most m ^ f. Only the rest counts as a fall.
        1 - hit_rate - sum(
            tokens * pow(1 - usual_hit_rate, least(known_requests / usual_requests, 1))
        ) / hour_tokens as fall,
        -- Prompts far longer than usual are the late turns of one conversation, and tell little.
        sum(
            chance_variance(tokens, known_requests)
            * pow(greatest(tokens / known_requests / usual_size, 1), 2)
        ) / pow(hour_tokens, 2) as variance,
        sum(plain_usd * usual_saved_share - saved_usd) as extra_usd
    from query_table(hours)
    inner join query_table(usual) using (workload, baseline_day, kind)
    where tokens > 0 and band between first_band and last_band
    group by workload, baseline_day, hour, day;
