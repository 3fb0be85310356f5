-- One row per suspected drop that stands out from how its workload usually varies. `depth` is the
-- share of the usual reads that it lost. `hours` has each suspect's hours and the 14 days before.
create or replace macro confirmed_drops(hours) as table
    with earlier_days as (
        select
            suspect,
            age_days,
            avg(pow(usual_reads - read_tokens, 2) / variance) as dispersion,
            max(shortfall / sqrt(variance)) as worst_hour,
            sum(tokens) filter (is_same_time_of_day) as same_time_tokens,
            sum(shortfall) filter (is_same_time_of_day) / same_time_tokens as fall,
            sum(read_tokens) filter (is_same_time_of_day) / same_time_tokens as hit_rate
        from query_table(hours)
        where age < 0
        group by all
    ),

    -- How much this workload varies when nothing is wrong. Quantiles, so that one earlier incident
    -- does not hide the next.
    noise as (
        select
            suspect,
            -- Turns of a session hit and miss together, which makes hours vary more than coins do.
            greatest(quantile_cont(dispersion, 0.7), 1) * (1 + 3 / count(*)) as overdispersion,
            -- A workload that often has one bad hour now and then has a very bad one.
            quantile_cont(worst_hour, 0.75) as usual_worst_hour,
            coalesce(1.48 * mad(fall), 0) as daily_spread,
            -- What happens every night, or every Sunday, is the routine.
            greatest(median(fall), min(fall) filter (age_days in (-7, -14)), 0) as routine_fall,
            median(hit_rate) as routine_hit_rate
        from earlier_days
        group by all
        having count(*) >= 2
    ),

    stretches as (
        select
            suspect,
            sum(shortfall) / sum(tokens) as fall,
            sum(usual_reads) / sum(tokens) as usual_hit_rate,
            sum(read_tokens) / sum(tokens) as hit_rate,
            sum(shortfall) / nullif(sum(usual_reads), 0) as depth,
            sum(variance) / pow(sum(tokens), 2) as fall_variance
        from query_table(hours)
        where is_in_stretch
        group by all
    )

    select
        suspect,
        stretches.depth,
        noise.overdispersion,
        least(
            stretches.fall - noise.routine_fall, noise.routine_hit_rate - stretches.hit_rate
        ) as net_fall
    from stretches
    inner join noise using (suspect)
    where
        is_steep(net_fall, stretches.usual_hit_rate)
        and net_fall >= 3.5 * noise.usual_worst_hour * sqrt(stretches.fall_variance)
        and net_fall
        >= 5 * greatest(sqrt(stretches.fall_variance * noise.overdispersion), noise.daily_spread);
