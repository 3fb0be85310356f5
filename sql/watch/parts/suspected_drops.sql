-- One row per workload and hour at which its hit rate may have dropped. Of the stretches of hours
-- that end on one day, it is the one whose shortfall is least likely to be chance.
create or replace macro suspected_drops(hours) as table
    with own_days as (
        select distinct
            workload,
            day as baseline_day,
            day
        from query_table(hours)
    ),

    own_hours as (select * from against_baseline(hours, own_days)),

    -- A stretch may begin on the day before the one that it ends on. No stretch stands out by more
    -- than its hours' squared shortfalls added up, which spares nearly every day the search.
    searched_hours as (
        select
            *,
            unnest([day, day + 1]) as end_day,
            pow(greatest(shortfall, 0), 2) / variance as surprise
        from own_hours
    ),

    searched_days as (
        select
            workload,
            end_day
        from searched_hours
        group by all
        having sum(surprise) >= 25
    ),

    running_sums as (
        select
            workload,
            end_day,
            day,
            hour,
            sum(requests) over so_far as requests_so_far,
            sum(tokens) over so_far as tokens_so_far,
            sum(usual_reads) over so_far as usual_so_far,
            sum(shortfall) over so_far as shortfall_so_far,
            sum(variance) over so_far as variance_so_far,
            requests_so_far - requests as requests_before,
            tokens_so_far - tokens as tokens_before,
            usual_so_far - usual_reads as usual_before,
            shortfall_so_far - shortfall as shortfall_before,
            variance_so_far - variance as variance_before
        from searched_hours
        semi join searched_days using (workload, end_day)
        window so_far as (partition by workload, end_day order by hour)
    ),

    stretches as (
        select
            firsts.workload,
            firsts.end_day,
            firsts.hour as began_at,
            lasts.hour as seen_by,
            lasts.requests_so_far - firsts.requests_before as stretch_requests,
            lasts.tokens_so_far - firsts.tokens_before as stretch_tokens,
            lasts.usual_so_far - firsts.usual_before as stretch_usual,
            lasts.shortfall_so_far - firsts.shortfall_before as stretch_shortfall,
            stretch_shortfall / sqrt(lasts.variance_so_far - firsts.variance_before) as deviations
        from running_sums as firsts
        inner join running_sums as lasts using (workload, end_day)
        where firsts.hour <= lasts.hour and lasts.day = lasts.end_day
    )

    select distinct
        workload,
        began_at,
        seen_by,
        local_day(began_at) as baseline_day
    from stretches
    where
        stretch_requests >= 30
        and deviations >= 5
        and is_steep(stretch_shortfall / stretch_tokens, stretch_usual / stretch_tokens)
    qualify
        row_number() over (
            partition by workload, end_day order by deviations desc, began_at asc, seen_by asc
        ) = 1;
