-- One row per drop in a workload's hit rate, from its first hour to its last.
--
-- The baseline is frozen on the day that the drop began, so a drop that lasts does not become
-- its own baseline.
create or replace macro drop_episodes(hours) as table
with suspects as (select * from suspected_drops(hours)),

days_around as (
    select distinct
        workload,
        baseline_day,
        baseline_day + unnest(generate_series(-14, 28))::integer as day
    from suspects
),

hours_around as (
    select
        compared.*,
        suspects.began_at,
        suspects.seen_by,
        struct_pack(suspects.workload, suspects.began_at, suspects.seen_by) as suspect,
        compared.hour between suspects.began_at and suspects.seen_by as is_in_stretch,
        date_diff('hour', suspects.began_at, compared.hour) as age,
        floor(age / 24) as age_days,
        age - age_days * 24
        <= date_diff('hour', suspects.began_at, suspects.seen_by) as is_same_time_of_day
    from against_baseline(hours, days_around) as compared
    inner join suspects using (workload, baseline_day)
),

earlier_days as (
    select
        suspect,
        age_days,
        avg(pow(usual_reads - read_tokens, 2) / variance) as dispersion,
        sum(tokens) filter (is_same_time_of_day) as same_time_tokens,
        sum(shortfall) filter (is_same_time_of_day) / same_time_tokens as fall,
        sum(read_tokens) filter (is_same_time_of_day) / same_time_tokens as hit_rate
    from hours_around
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
    from hours_around
    where is_in_stretch
    group by all
),

confirmed as (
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
        and net_fall
        >= 5 * greatest(sqrt(stretches.fall_variance * noise.overdispersion), noise.daily_spread)
),

-- The running log-odds that the drop goes on, against a return to the baseline.
weighed_hours as (
    select
        hours_around.*,
        confirmed.depth * usual_reads as dropped_reads,
        sum(
            dropped_reads * (usual_reads - read_tokens - dropped_reads / 2)
            / (variance * confirmed.overdispersion)
        ) over (partition by suspect order by hour) as log_odds
    from hours_around
    inner join confirmed using (suspect)
    where age >= 0
),

recoveries as (
    select
        *,
        hour > seen_by
        and max(log_odds) over (partition by suspect order by hour) - log_odds > 8 as has_recovered
    from weighed_hours
),

-- A drop that recovered ended where the odds peaked.
endings as (
    select
        *,
        min(hour) filter (has_recovered) over (partition by suspect) as recovered_at
    from recoveries
),

last_hours as (
    select
        suspect,
        recovered_at is not null as has_ended,
        if(has_ended, arg_max(hour, log_odds), max(hour)) as last_hour
    from endings
    where recovered_at is null or hour < recovered_at
    group by suspect, recovered_at
),

episodes as (
    select
        workload,
        began_at,
        seen_by,
        last_hours.last_hour + interval 1 hour as ended_at,
        last_hours.has_ended,
        list(distinct day) filter (age >= 0) as days,
        sum(tokens) filter (age >= 0) as episode_tokens,
        sum(usual_reads) filter (age >= 0) / episode_tokens as usual_hit_rate,
        sum(read_tokens) filter (age >= 0) / episode_tokens as hit_rate,
        sum(extra_usd) filter (age >= 0) as episode_usd,
        -- Less than a day is scaled to the traffic of the last 24 hours.
        case
            when max(age) >= 23 then episode_usd * 24 / (max(age) + 1)
            else
                episode_usd / episode_tokens
                * sum(tokens) filter (hour > last_hours.last_hour - interval 1 day)
        end as usd_per_day
    from hours_around
    inner join last_hours using (suspect)
    where hour <= last_hours.last_hour
    group by workload, began_at, seen_by, last_hours.last_hour, last_hours.has_ended
)

select * exclude (seen_by)
from episodes
-- The next days of a drop are suspects too.
qualify
    began_at >= coalesce(max(ended_at) over (
        partition by workload order by began_at asc, seen_by desc
        rows between unbounded preceding and 1 preceding
    ), began_at);
